"""The training loop: a model, an objective and settings in, and weights out."""

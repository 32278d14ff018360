"""The Lava back end. Only the supervised subprocess loads `session`, `circuit` and `processes`."""

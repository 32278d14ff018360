"""Training's matrix products on the CPU: in 16-bit integers, and event-driven where few inputs fire."""

from lava_sgn.kernels.product.tasks import forward, to_inputs, to_weights

__all__ = ["forward", "to_inputs", "to_weights"]

"""Training's matrix product on the CPU: in 16-bit integers, and event-driven where few inputs fire."""

from lava_sgn.kernels.product.tasks import multiply as multiply

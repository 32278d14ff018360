"""A Network as data for a small runtime in C99, which is `sgn_network.c`."""

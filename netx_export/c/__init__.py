"""A Network as data for a small runtime in C99, whose interface is `sgn_network.h`."""

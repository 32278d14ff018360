"""A whole model as C: its encoder and decoder, around the network that `netx_export.c` writes."""

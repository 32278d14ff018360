"""Kernels for synapses, batch norm, neurons, attention and AdamW: numba on the CPU, Triton on a GPU."""

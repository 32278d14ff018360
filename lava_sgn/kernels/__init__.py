"""Training's kernels for synapses, batch norm, neurons and AdamW: numba on the CPU, Triton on a GPU."""

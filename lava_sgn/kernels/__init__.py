"""Norm and neuron fused into one pass over time: numba on the CPU, Triton on a GPU."""

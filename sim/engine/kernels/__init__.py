"""The compiled half of the engine. Kernels take raw addresses, which only a `Plan` makes."""

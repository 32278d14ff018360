"""The architectures, each written once for every kind of neuron."""

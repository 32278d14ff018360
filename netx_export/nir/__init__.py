"""The Neuromorphic Intermediate Representation: writing a Network as a NIR file, and reading one."""

"""The Neuromorphic Intermediate Representation: a Network as a NIR file, and anybody's NIR file as one."""

"""The Network as plain data, its netx, NIR and C files, and importing Lava."""

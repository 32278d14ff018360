"""The Network as plain data, its netx file, and its Lava Processes."""

"""What numba is compiling now, for a progress display that must not import numba."""

under_way: list[object] = []

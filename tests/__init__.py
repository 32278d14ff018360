"""A regular package, so that the `tests` package in Lava's wheels does not shadow this one."""

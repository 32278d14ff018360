"""The two failures that users are told about without a traceback."""


class InputError(ValueError):
    """Bad input. The message says what was found, what was expected and what to do. Exit status 2."""


class RunError(RuntimeError):
    """Good input, but the job failed: training diverged, Lava died, a check did not hold. Exit status 1."""

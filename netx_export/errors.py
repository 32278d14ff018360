"""The two failures that users are told about without a traceback."""


class InputError(ValueError):
    """Bad input. The message says what was found, what was expected and what to do. Exit status 2."""


class RunError(RuntimeError):
    """Good input, but the job failed: training diverged, Lava died, a check did not hold. Exit status 1."""


def check_version(origin: object, found: int, newest: int) -> None:
    """Refuse a format version that only a later release can read."""
    if found > newest:
        raise InputError(
            f"{origin} has format version {found}, newer than this lava-sgn's {newest}. Upgrade it."
        )

"""The largest inputs that are read. Anything larger is refused before memory is set aside for it."""

from netx_export.errors import InputError

FRAMES_PER_CLIP = 1_000_000
VALUES_PER_CLIP = 1 << 27
JOINTS = 1024
FARTHEST = 1e12  # a coordinate beyond this is taken for undetected
CHANNELS = 1 << 16
PEOPLE_PER_FRAME = 256
JSON_BYTES = 512 << 20
TABLE_BYTES = 2 << 30
TABLE_LINES = 10_000_000
PICKLE_BYTES = 4 << 30
LINE_CHARACTERS = 1 << 20
CLIPS_PER_FILE = 1_000_000
UNPACKING = 256  # a large archive's content may be so many times its size
FREE_FILLING = 1 << 24  # values; beyond them, a file's gaps may be 100 times what it gives


def at_most(found: int, limit: int, what: str) -> None:
    if found > limit:
        raise InputError(
            f"it has {found:,} {what}, and the limit is {limit:,}. Divide it into smaller parts."
        )


def at_most_filled(values: int, given: int) -> None:
    """Refuse a file that would be nearly all gaps, since a few bytes of it could ask for gigabytes."""
    if values > FREE_FILLING + 100 * given:
        raise InputError(
            f"it gives {given:,} values, which would be {values:,} with its gaps filled, and the limit is "
            f"{FREE_FILLING + 100 * given:,}. Check its frame numbers, or divide it at the long gaps."
        )

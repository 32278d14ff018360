"""The largest inputs that are read. Anything larger is refused before memory is set aside for it."""

from netx_export.errors import InputError

FRAMES_PER_CLIP = 1_000_000
VALUES_PER_CLIP = 1 << 27
JOINTS = 1024
CHANNELS = 1 << 16
PEOPLE_PER_FRAME = 256
JSON_BYTES = 512 << 20
TABLE_BYTES = 2 << 30
TABLE_LINES = 10_000_000
PICKLE_BYTES = 4 << 30
LINE_CHARACTERS = 1 << 20


def at_most(found: int, limit: int, what: str) -> None:
    if found > limit:
        raise InputError(
            f"it has {found:,} {what}, and the limit is {limit:,}. Divide it into smaller parts."
        )

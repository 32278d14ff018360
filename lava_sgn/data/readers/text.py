"""Opening text files, and saying which file a failure came from."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from lava_sgn.data import limits
from lava_sgn.data.splits import SPLIT_NAMES
from netx_export.errors import InputError

STILLS = (
    "its rows are stills: separate photographs, and not the frames of a motion. A model needs clips of "
    "consecutive frames. Estimate the poses in videos, or put each clip's rows together and in order."
)


@contextmanager
def blaming(place: str | Path) -> Iterator[None]:
    """Put `place`, a file or a part of one, before the message of whatever goes wrong with its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except UnicodeError as error:
        raise InputError(f"{place}: it is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(
            f"{place}: {error.strerror or error}. Check the path and its permissions."
        ) from error


def open_text(path: Path, most_bytes: int) -> TextIO:
    limits.at_most(path.stat().st_size, most_bytes, "bytes")
    return path.open(encoding="utf-8-sig")


def folded(name: str) -> str:
    """Normalise a label for comparison, ignoring letter case, Unicode form and a final full stop."""
    return unicodedata.normalize("NFKC", name).strip().removesuffix(".").casefold()


def split_in_name(name: str) -> str:
    """The split in a name: "train" for "X_train" or "poses-training", and "" if it has none, or two."""
    splits = {SPLIT_NAMES[word] for word in re.findall(r"[a-z]+", name.lower()) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else ""

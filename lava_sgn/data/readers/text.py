"""Opening text files, and saying which file a failure came from."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from lava_sgn.data import limits
from netx_export.errors import InputError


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
    """The same for two spellings of one label: letter case, Unicode form and a final full stop aside."""
    return unicodedata.normalize("NFKC", name).strip().removesuffix(".").casefold()


def split_frame_name(name: str) -> tuple[str, int]:
    """("walk", 12) from the name of a frame's image, such as "./walk/000012.jpg"."""
    folder, _, file = name.replace("\\", "/").rpartition("/")
    if not (numbers := re.findall(r"[0-9]{1,30}", re.sub(r"\.[A-Za-z]\w*$", "", file))):
        raise InputError(f'the frame "{name}" has no number. Number the frames.')
    return folder.removeprefix("./").strip("/."), int(numbers[-1])

"""The enrolled people's names and embeddings. They are biometric data, so only the owner can read them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from lava_sgn.stored.model import Model
from netx_export.atomic import replacing
from netx_export.errors import InputError, check_version

FORMAT_VERSION = 1
_OWNER_ONLY = 0o600


class _Versioned(msgspec.Struct):
    format_version: int


class Gallery(_Versioned, forbid_unknown_fields=True):
    model_digest: str
    people: dict[str, list[tuple[float, ...]]]
    """An embedding of unit length for each walk."""

    def check_made_by(self, model: Model, path: Path) -> None:
        if self.model_digest != model.own_card.digest:
            raise InputError(
                f"{path} was made by another model than {model.path}, and their embeddings cannot be "
                "compared. Use that model, or enrol the people again in a new gallery."
            )

    def stack(self) -> tuple[NDArray[np.float64], NDArray[np.str_]]:
        """All embeddings as (walks, values), and the person of each."""
        people = [name for name, own in self.people.items() for _ in own]
        return np.array([walk for own in self.people.values() for walk in own]), np.array(people, str)

    def check_size(self, values: int, path: Path) -> None:
        if any(len(walk) != values for walks in self.people.values() for walk in walks):
            raise InputError(
                f"{path} is damaged: its embeddings do not have the model's {values} values. "
                "Restore it, or enrol the people again in a new gallery."
            )


def read_gallery(path: Path) -> Gallery:
    if not path.is_file():
        raise InputError(f"There is no gallery file {path}. Make one with `enrol MODEL DATA --gallery FILE`.")
    content = path.read_bytes()
    try:
        check_version(path, msgspec.json.decode(content, type=_Versioned).format_version, FORMAT_VERSION)
        gallery = msgspec.json.decode(content, type=Gallery)
        walks = [walk for own in gallery.people.values() for walk in own]
        if len({len(walk) for walk in walks}) > 1:
            raise msgspec.DecodeError("its embeddings differ in length")
        if not all(math.isclose(math.hypot(*walk), 1, abs_tol=1e-3) for walk in walks):
            raise msgspec.DecodeError("an embedding is not of unit length")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a gallery, or is damaged: {error}. Give --gallery a file that `enrol` wrote."
        ) from error
    return gallery


@contextmanager
def editing(path: Path, model: Model | None) -> Iterator[Gallery]:
    """Yield the gallery, and save it atomically if the block succeeds. With `model`, create it if missing."""
    path = path.resolve()
    if model is None:
        read_gallery(path)  # so that a mistyped name leaves no lock file
    with FileLock(path.with_name(f".{path.name}.lock")):
        if model is None or path.exists():
            gallery = read_gallery(path)
        else:
            gallery = Gallery(FORMAT_VERSION, model.own_card.digest, {})
        if model is not None:
            gallery.check_made_by(model, path)
        yield gallery
        if path.exists():
            path.chmod(_OWNER_ONLY)  # the new file takes the old one's permissions
        with replacing(path, _OWNER_ONLY) as partial:
            partial.write_bytes(msgspec.json.encode(gallery))

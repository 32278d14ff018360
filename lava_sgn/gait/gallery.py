"""The enrolled people. A gallery is biometric data: it holds names and embeddings, for its owner alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock

from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.gait.ranking import Floats, unit_length
from lava_sgn.stored import Stored, open_model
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

    def check_made_by(self, model: Stored, path: Path) -> None:
        if self.model_digest != model.own_card.digest:
            raise InputError(
                f"{path} was made by another model than {model.path}, and their embeddings cannot be "
                "compared. Use that model, or enrol the people again in a new gallery."
            )


def read_gallery(path: Path) -> Gallery:
    if not path.is_file():
        raise InputError(f"There is no gallery file {path}. Make one with `enrol MODEL DATA --gallery FILE`.")
    content = path.read_bytes()
    try:
        check_version(path, msgspec.json.decode(content, type=_Versioned).format_version, FORMAT_VERSION)
        gallery = msgspec.json.decode(content, type=Gallery)
        if len({len(walk) for walks in gallery.people.values() for walk in walks}) > 1:
            raise msgspec.DecodeError("its embeddings differ in length")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a gallery, or is damaged: {error}. Give --gallery a file that `enrol` wrote."
        ) from error
    return gallery


@contextmanager
def editing(path: Path, model: Stored | None) -> Iterator[Gallery]:
    """The gallery, saved in one step if the block ends well. With `model`, a missing one is started."""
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
        with replacing(path, _OWNER_ONLY) as partial:
            partial.write_bytes(msgspec.json.encode(gallery))


def open_gait_model(path: str | Path) -> Stored:
    model = open_model(path)
    if model.own_card.task != "gait":
        raise InputError(f"{path} labels actions, and cannot tell people apart. Train a model on gait data.")
    return model


def embed(model: Stored, walks: Dataset) -> Floats:
    """(walks, values) of unit length: the mean over each walk's windows."""
    window, lengths = model.own_card.preprocess.frames, walks.spans[:, 0, 1]
    shortest = int(lengths.argmin())
    if lengths[shortest] < window:
        found = f"{walks.ids[shortest]} has {lengths[shortest]} frames, and the model's window has {window}"
        if 2 * lengths[shortest] < window:
            raise InputError(f"{found}. Give a walk of at least half a window.")
        console.note(f"{found}. Short walks are slowed down to fill it, and are matched less well.")
    if crowded := int(np.count_nonzero(walks.spans[:, 1:, 1].any(1))):
        console.note(f"Walks that show several people, of whom only the first is used: {crowded}.")
    return unit_length(model.scores_with_progress(model.as_runs(walks)))

"""From arrays in memory to a Dataset."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lava_sgn.data.catalogue import apply_protocol, to_dataset
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import NO_SKELETON
from lava_sgn.data.load import LayoutChoice, choose_layout
from lava_sgn.data.parse import Parser
from lava_sgn.data.recording import About, as_label
from lava_sgn.data.store import in_memory
from netx_export.errors import InputError


def from_arrays(
    clips: Iterable[ArrayLike],
    labels: ArrayLike | None = None,
    splits: ArrayLike | None = None,
    people: ArrayLike | None = None,
    *,
    layout: LayoutChoice = NO_SKELETON,
    fps: float = 0.0,
    name: str = "arrays",
) -> Dataset:
    """The Dataset that `load` would give for these clips in files. Their ids are "0", "1" and so on.

    Each clip is (steps, channels), or (frames, joints, 2 or 3) with a skeleton's layout; one array with the
    clips along its first axis will do. `labels`, `splits` and `people` have an entry for each clip.
    Nothing is printed: repairs are in `problems`.
    """
    if isinstance(clips, str) or not isinstance(clips, Iterable):
        raise InputError(f"The clips are a {type(clips).__name__}. Give a list of arrays, or one array.")
    arrays = list(clips)
    if not arrays:
        raise InputError("There are no clips. Give at least one.")
    columns = {"labels": labels, "splits": splits, "people": people}
    facts = zip(*(_texts(values, what, len(arrays)) for what, values in columns.items()), strict=True)
    chosen, trust_up = choose_layout(layout)
    parser = Parser(chosen)
    abouts = (
        About(str(index), label, person, splits={"": split} if split else {}, fps=fps)
        for index, (label, split, person) in enumerate(facts)
    )
    read = (parser.read_array(array, about, name) for array, about in zip(arrays, abouts, strict=True))
    parsed = in_memory(read, parser)
    dataset = to_dataset(parsed, name, chosen, trust_up)
    return apply_protocol(dataset, parsed.index.entries, name, None)


def _texts(values: Any, what: str, clips: int) -> list[str]:
    if values is None:
        return [""] * clips
    found = np.asarray(values)
    if found.shape != (clips,):
        raise InputError(
            f"There are {clips} clips, but the {what} have the shape {found.shape}. Give one per clip."
        )
    return [as_label(item) for item in found.tolist()]

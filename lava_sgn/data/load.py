"""From a path to a Dataset."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lava_sgn.console import note
from lava_sgn.data.cache import parse_cached
from lava_sgn.data.catalogue import NOBODY, apply_protocol, to_dataset
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.joints import doubt_order
from lava_sgn.data.layout import Layout, get_layout, named_layouts
from lava_sgn.data.listing import list_clips, list_data
from lava_sgn.data.parse import Parser
from lava_sgn.data.problems import as_text, count_names, unused_notes
from lava_sgn.data.splits import VALIDATIONS
from lava_sgn.data.store import Entry, ParsedClips, in_memory
from lava_sgn.data.stretches import cut_stretches, split_in_time
from netx_export.errors import InputError

LayoutChoice = str | Path | Layout | None


def load(
    path: str | Path, layout: LayoutChoice = None, protocol: str | None = None, keep: bool = True
) -> Dataset:
    """Read a folder or a file of clips. Repairs and omissions are listed in the result's `problems`.

    `layout` is a name, a TOML file or a model's Layout. By default it is the folder's `layout.toml`, or else
    it is inferred from the files. `splits` follows `protocol` or the data's default split, and is "" if there
    is none. Unless `keep`, no copy of the poses is left in the cache.
    """
    dataset = announce_problems(load_quietly(path, layout, protocol, keep).dataset)
    if not isinstance(layout, Layout) and (doubt := doubt_order(dataset)):
        note(doubt)
    return dataset


class Loaded(NamedTuple):
    dataset: Dataset
    uncut: Dataset  # the same, unless one long recording of each class was cut into windows
    entries: list[Entry]  # of all clips, even those that were left out
    unread: list[str]  # files
    unused: dict[str, tuple[str, ...]]  # columns, arrays and points, by file


def load_quietly(
    path: str | Path, layout: LayoutChoice = None, protocol: str | None = None, keep: bool = True
) -> Loaded:
    """Like `load`, but prints nothing, and also returns the files and columns that were not used."""
    path, protocol = Path(path), protocol.lower() if protocol else None
    beside = (path if path.is_dir() else path.parent) / "layout.toml"
    chosen, trust_up = choose_layout(layout or (beside if beside.is_file() else None))
    listing = list_data(path, chosen)
    store = parse_cached(path, listing.sources, chosen, keep)
    entries = store.index.entries
    corpus = entries[0].about.corpus
    if listing.empty_folders and not corpus:
        raise InputError(
            f"{listing.empty_folders[0]} is an empty class or split. Put clips in it, or remove it."
        )
    uncut = to_dataset(store, str(path), chosen, trust_up)
    uncut = apply_protocol(uncut, entries, path, None if protocol in VALIDATIONS else protocol)
    if listing.stretches:
        uncut = cut_stretches(uncut, entries, listing.stretches, listing.manifests[0])
    doubts = [f"Not read as clips: {count_names(listing.unread, 'file')}."] if listing.unread else []
    doubts += unused_notes(listing.unused.items())
    if isinstance(layout, Layout) and beside.is_file() and get_layout(beside).joints != layout.joints:
        doubts.append(f"{beside} lists other joints than the model has. The clips were read as the model's.")
    name = corpus or as_text(path.resolve().name if path.is_dir() else path.stem)
    uncut = replace(uncut, name=name, protocol=protocol, problems=(*uncut.problems, *doubts))
    dataset = split_in_time(uncut, all(entry.about.is_label_run for entry in entries))
    if protocol in VALIDATIONS:
        dataset = uncut = VALIDATIONS[protocol](dataset)
    unused = listing.unused | {entry.about.source: entry.about.unused for entry in entries}
    unused = {file: names for file, names in unused.items() if names}
    return Loaded(dataset, uncut, entries, list(map(as_text, listing.unread)), unused)


def load_clips(paths: Iterable[str | Path], layout: LayoutChoice = None, keep: bool = True) -> Dataset:
    """Read clip files or folders of frames in the order given, with paths for ids. None may be empty."""
    chosen, trust_up = choose_layout(layout)
    store, name = parse_clips(paths, chosen, keep)
    for entry in store.index.entries:
        if not entry.frames:
            raise InputError(f"{entry.about.id}: {entry.about.left_out or NOBODY}. Give another clip.")
    return announce_problems(to_dataset(store, name, chosen, trust_up))


def parse_clips(paths: Iterable[str | Path], layout: Layout | None, keep: bool) -> tuple[ParsedClips, str]:
    """Parse the clips in memory, empty ones included. Also return a name for them."""
    sources = [source for path in paths for source in list_clips(Path(path), layout)]
    if not sources:
        raise InputError("No clip was given. Name at least one file or folder of frames.")
    parser = Parser(layout, keep=keep)
    return in_memory(parser.read_all(sources), parser), as_text(sources[0].id)


def choose_layout(layout: LayoutChoice) -> tuple[Layout | None, bool]:
    """The layout, and whether its `up` was meant for these clips."""
    if layout is None or isinstance(layout, Layout):
        return layout, layout is not None
    found = get_layout(layout)
    return found, found is not named_layouts().get(found.name)


def announce_problems(dataset: Dataset) -> Dataset:
    for problem in dataset.problems:
        note(problem)
    return dataset

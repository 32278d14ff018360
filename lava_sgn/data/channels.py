"""Matching the channels of non-skeleton tables by their column titles."""

from dataclasses import replace

from lava_sgn.data.dataset import Dataset
from netx_export.errors import InputError


def channel_order(found: tuple[str, ...], wanted: tuple[str, ...]) -> list[int] | None:
    """The index of each wanted channel. None if they are in order already, or if the titles do not tell."""
    if found == wanted or len(set(found)) != len(wanted) or len(found) != len(wanted):
        return None
    if set(found) == set(wanted):
        return [found.index(name) for name in wanted]
    if any(name in wanted and name != other for name, other in zip(found, wanted, strict=True)):
        raise InputError(
            f"The channels are {', '.join(found)}, where {', '.join(wanted)} were expected. "
            "Give the columns those titles."
        )
    return None


def in_channel_order(dataset: Dataset, wanted: tuple[str, ...]) -> Dataset:
    order = channel_order(dataset.channels, wanted)
    if order is None:
        return dataset
    poses, recordings = dataset.poses.take(order, 2), dataset.recordings
    if recordings is not None:
        recordings = replace(recordings, poses=poses, channels=wanted, digests=None)
    return replace(dataset, poses=poses, channels=wanted, digests=None, recordings=recordings)

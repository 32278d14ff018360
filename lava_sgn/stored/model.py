"""A trained model, opened, and the clips that it may fairly be tested on."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card, damaged_card
from lava_sgn.config import Config, stored_config
from lava_sgn.data.channels import in_channel_order
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.given import Data, open_data
from lava_sgn.data.marks import recognise
from lava_sgn.data.splits import VALIDATIONS, hold_out, with_test_clips
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.compare import Trace
from sim.simulate import simulate

if TYPE_CHECKING:
    from netx_export.nir.circuit import Circuit

_TESTED = ("test", "gallery", "probe")
_LEAST_LENGTHS = 4


class Model:
    """A run or a network file. `card` is None for a file from another tool."""

    path: Path
    card: Card | None
    circuit: Circuit | None = None
    """For a NIR file from another tool: the real-valued network that this one was quantised from."""

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def own_card(self) -> Card:
        if self.card is None:
            raise InputError(
                f"{self.path} was not made by lava-sgn, so it cannot read clips. "
                "Use simulate, verify or profile."
            )
        return self.card

    @cached_property
    def config(self) -> Config:
        """The settings that it was trained with."""
        stored = self.network().metadata.get("config", {})
        if not isinstance(stored, dict):
            raise damaged_card(self.path, "its settings are not a table")
        return stored_config(stored, self.path)

    def network(self) -> Network:
        """The integer network. Float and relu models have none, and are refused."""
        raise NotImplementedError

    def outputs(self, inputs: Integers) -> NDArray[np.float64]:
        """Logits or embeddings, (passes, outputs), for encoded inputs."""
        voltages: NDArray[np.float64] = simulate(self.network(), inputs).voltages.astype(np.float64)
        return voltages * self.own_card.score_per_volt

    def trace(self, inputs: Integers) -> Trace | None:
        """What each population emits in torch, and the readout's last voltages. A file has no torch model."""
        return None

    def metrics(self) -> list[dict[str, float]]:
        """The loss and scores of each training epoch. A file has none."""
        return []

    def load(self, data: Data, protocol: str | None = None, keep: bool = True) -> Dataset:
        """Read DATA with the model's layout. If it is the training data, split it as in training."""
        card = self.own_card
        dataset = in_channel_order(open_data(data, card.layout, protocol, keep), card.channels)
        if protocol not in (None, card.protocol):
            return dataset
        if card.test_ids:
            return self._split_as_trained(dataset)
        if card.protocol not in (None, dataset.protocol) and dataset.name == card.data:
            if card.protocol == "validation" and (dataset.splits == "").all():
                return hold_out(dataset)  # what format 1 validated on; later cards list their clips
            return open_data(data, card.layout, card.protocol, keep)
        return dataset

    def test_clips(self, data: Data, limit: int | None = None) -> Dataset:
        """The clips held out in training, or DATA's test split (or gallery and probe), or else all."""
        return tested_clips(self.load(data)).take(slice(limit))

    def _split_as_trained(self, dataset: Dataset) -> Dataset:
        """Restore the split that training made, so that no training clip is tested."""
        card = self.own_card
        held_out, trained = recognise(dataset, card.marks)
        tested = np.isin(dataset.splits, _TESTED)
        # A fold may hold the data's own test clips, and others besides.
        is_part_of_fold = (tested & held_out).any() and (held_out & ~tested).any()
        if tested.any() and not ((tested & trained).any() or is_part_of_fold or card.protocol in VALIDATIONS):
            return dataset
        # Format 1 has no marks, and clips that were converted to another unit have lost theirs. Names will
        # then do, if the lengths that go with them are too varied to match by chance.
        frames = dict(zip(card.test_ids, card.test_frames, strict=True))
        named = np.array([frames.get(clip, -1) for clip in dataset.ids]) == dataset.lengths
        named &= not card.marks.trained or len(set(card.test_frames)) >= _LEAST_LENGTHS
        for found in (held_out, named & ~trained):
            if 2 * found.sum() > len(frames):
                return with_test_clips(dataset, found)
        tested |= not tested.any()
        if not (tested & trained).any():
            return dataset
        if not (tested & ~trained).any():
            raise InputError(
                f"{self.path} was trained on all of these clips of {dataset.name}, so they cannot test it. "
                "Give other clips, or use `predict`."
            )
        console.note(f"Left out {(tested & trained).sum():,} clips that {self.path.name} was trained on.")
        return with_test_clips(dataset, tested & ~trained)


def tested_clips(dataset: Dataset) -> Dataset:
    """The test split, or the gallery and probes; or all clips, if there are none of those."""
    tested = np.isin(dataset.splits, _TESTED)
    return dataset.take(tested) if tested.any() else dataset

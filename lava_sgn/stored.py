"""A MODEL argument, opened: a `.net` file or a run folder. Only a run needs torch."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card, read_card
from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.load import load
from lava_sgn.data.preprocess import Encoded, encode
from lava_sgn.gait.windows import even_windows
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers
from netx_export.toml_file import convert
from sim.simulate import simulate

_CHUNK_VALUES = 1 << 22


class Stored:
    """`card` is None for a netx file made elsewhere."""

    path: Path
    card: Card | None

    @property
    def own_card(self) -> Card:
        if self.card is None:
            raise InputError(
                f"{self.path} was not made by lava-sgn, so it cannot read skeletons. "
                "Use simulate, verify or profile."
            )
        return self.card

    @cached_property
    def config(self) -> Config:
        """The settings that it was trained with."""
        return convert(dict(self.network().metadata.get("config", {})), Config, str(self.path))

    def network(self) -> Network:
        """The integer network. Float and relu models have none, and are refused."""
        raise NotImplementedError

    def run_scores(self, inputs: Integers) -> NDArray[np.float64]:
        """(runs, outputs) for encoded inputs. An integer network runs in the engine."""
        voltages: NDArray[np.float64] = simulate(self.network(), inputs).voltages.astype(np.float64)
        return voltages * self.own_card.score_per_volt

    def load(self, data: str | Path, protocol: str | None = None, keep: bool = True) -> Dataset:
        """DATA with the model's layout. The data that it was trained on is split as it was then."""
        card = self.own_card
        dataset = load(data, card.layout, protocol, keep)
        if protocol is None and card.protocol not in (None, dataset.protocol) and dataset.name == card.data:
            dataset = load(data, card.layout, card.protocol, keep)
        return dataset

    def test_clips(self, data: str | Path | Dataset, limit: int | None = None) -> Dataset:
        """DATA's test split (or gallery and probe), the clips held out in training, or else all."""
        dataset = data if isinstance(data, Dataset) else self.load(data)
        tested = np.isin(dataset.splits, ("test", "gallery", "probe"))
        if not tested.any() and self.own_card.test_ids:
            tested = self._held_out(dataset)
        return self.as_runs((dataset.take(tested) if tested.any() else dataset).take(slice(limit)))

    def _held_out(self, dataset: Dataset) -> NDArray[np.bool_]:
        """Other data may well have some of the same file names, so most must match, and in length too."""
        card = self.own_card
        frames = dict(zip(card.test_ids, card.test_frames, strict=True))
        found = np.array([frames.get(clip, -1) for clip in dataset.ids]) == dataset.spans[..., 1].max(1)
        return np.asarray(found & (2 * found.sum() > len(frames)))

    def as_runs(self, clips: Dataset) -> Dataset:
        """A gait model runs on each window of a walk, as an action model does on each person of a clip."""
        card = self.own_card
        return even_windows(clips, card.preprocess.frames, card.windows) if card.task == "gait" else clips

    def encoded(self, dataset: Dataset) -> Iterator[Encoded]:
        """The clips' inputs, in chunks of bounded size."""
        card = self.own_card
        if dataset.dims != card.dims:
            raise InputError(
                f"{dataset.name} has {dataset.dims}D poses, but {self.path} was trained on {card.dims}D ones."
            )
        values = card.preprocess.steps * len(card.layout.joints) * card.preprocess.channels(card.dims)
        size = min(max(_CHUNK_VALUES // (values * card.windows), 1), 256)
        for start in range(0, len(dataset), size):
            yield encode(dataset.take(slice(start, start + size)), card.preprocess)

    def scores(self, dataset: Dataset, advance: Callable[[int], None] | None = None) -> NDArray[np.float64]:
        """Logits (clips, classes): the mean over each clip's people. `advance` is told of finished clips."""
        parts = []
        for chunk in self.encoded(dataset):
            parts.append(chunk.mean_by_clip(self.run_scores(chunk.inputs)))
            if advance:
                advance(len(parts[-1]))
        return np.concatenate(parts)

    def scores_with_progress(self, dataset: Dataset) -> NDArray[np.float64]:
        with console.progress(f"Scoring {self.path.name}", len(dataset)) as advance:
            return self.scores(dataset, advance)


class NetFile(Stored):
    def __init__(self, path: Path, input_bits: int | None = None) -> None:
        from netx_export.files import read

        self.path, self._network = path, read(path, input_bits)
        stored = self._network.metadata.get("card")
        self.card = None if stored is None else read_card(stored, path)

    def network(self) -> Network:
        return self._network


def open_model(path: str | Path, input_bits: int | None = None) -> Stored:
    path = Path(path)
    if path.is_dir():
        from lava_sgn.run import Run

        return Run(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run folder or a .net file.")
    return NetFile(path, input_bits)

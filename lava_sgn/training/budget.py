"""Choosing the size of `edge` for an energy budget. The test split plays no part in it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from msgspec.structs import replace

from hardware_profiles.counts import count
from hardware_profiles.pricing import price
from hardware_profiles.profile import load_profile
from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.config import Config, changed
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import encode, with_scales
from lava_sgn.data.splits import validation
from lava_sgn.layers.graph import Graph
from lava_sgn.models.build import build
from lava_sgn.run import Run
from lava_sgn.training.folder import Folder
from lava_sgn.training.job import train_and_score
from netx_export.errors import InputError, RunError
from sim.simulate import simulate

_WIDTHS = (2, 1.5, 1, 0.75, 0.5, 0.375, 0.25, 0.125, 0.0625)
_TRIALS, _TRIAL_SHARE = 4, 0.25
MARGIN = 0.97
"""New clips cost a little more or less than the training clips that the energy is counted on."""


def train_within(
    budget_uj: float, dataset: Dataset, config: Config, card: Card, folder: Folder, device: str
) -> dict[str, Any]:
    """Train the best of the candidates in full, and the next if that has come to cost too much."""
    for shaped, described in _candidates(budget_uj, dataset, config, card, device):
        console.note(f"{_describe(shaped)}: training in full.")
        result = train_and_score(dataset, shaped, described, folder, None, device)
        energy = energy_uj(Run(folder.path).graph, described, dataset.split("train"))
        if energy <= MARGIN * budget_uj:
            return result | {"energy_uj": {"45nm": energy}}
    raise RunError(
        f"No network stayed under {budget_uj:g} uJ once fully trained. "
        f"{folder.path} holds one of {energy:.3g} uJ."
    )


def energy_uj(graph: Graph, card: Card, clips: Dataset) -> float:
    """The full count at 45 nm for one clip, as the mean over up to 256 of `clips`."""
    sample, network = _sample(clips, 256), graph.lower()
    activity = simulate(network, encode(sample, card.preprocess).inputs).activity
    return price(count(network, activity, len(sample)), load_profile("45nm")).energy_uj


def _sample(clips: Dataset, most: int) -> Dataset:
    return clips.take(slice(None, None, -(-len(clips) // most)))


def _shapes(config: Config) -> Iterator[dict[str, Any]]:
    edge, preprocess = config.edge, config.preprocess
    for width in _WIDTHS:
        for shorter in (1, 2, 4):
            yield {
                "edge.encoder": max(round(edge.encoder * width), 4),
                "edge.graph": [max(round(channels * width), 4) for channels in edge.graph],
                "edge.body": [max(round(channels * width), 16) for channels in edge.body],
                "preprocess.steps": max(preprocess.steps // shorter, 1),
            }


def _candidates(
    budget_uj: float, dataset: Dataset, config: Config, card: Card, device: str
) -> list[tuple[Config, Card]]:
    """The shapes that came in under the budget in a short trial, the most accurate on validation first.

    Shapes are priced pruned but untrained, since the norms set firing rates. The dearest that fit are tried.
    """
    if (config.model, config.neurons, config.init) != ("edge", "slayer", "") or not budget_uj > 0:
        raise InputError(
            "--energy-budget takes a figure above 0, and sizes a new `edge` with SLAYER neurons."
        )
    clips, priced = dataset.split("train"), []
    few = _sample(clips, 32)
    for shape in _shapes(config):
        shaped = changed(config, shape)
        described = replace(card, preprocess=with_scales(clips, shaped.preprocess))
        torch.manual_seed(config.seed)
        graph = build(shaped, described)
        assert isinstance(graph, Graph)
        graph.prune(shaped.optimiser.sparsity)
        graph.prime(torch.from_numpy(encode(few, described.preprocess).inputs))
        priced.append((energy_uj(graph, described, few), shaped, described))
    priced.sort(key=lambda row: -row[0])
    scored = []
    for _, shaped, described in [row for row in priced if row[0] <= 1.1 * budget_uj]:
        with tempfile.TemporaryDirectory() as folder:
            short = replace(shaped, epochs=max(round(shaped.epochs * _TRIAL_SHARE), 1))
            trial = train_and_score(validation(dataset), short, described, Folder(Path(folder)), None, device)
            accuracy = trial["accuracy"]
            energy = energy_uj(Run(Path(folder)).graph, described, clips)
        console.note(f"{_describe(shaped)}: {energy:.3g} uJ, and {accuracy:.1%} on validation.")
        if energy <= MARGIN * budget_uj:
            scored.append((accuracy, shaped, described))
        if len(scored) == _TRIALS:
            break
    if not scored:
        least = priced[-1][0]
        raise RunError(
            f"No edge network fits {budget_uj:g} uJ on this data: the smallest costs about {least:.2g} uJ."
        )
    return [(shaped, described) for _, shaped, described in sorted(scored, key=lambda row: -row[0])]


def _describe(config: Config) -> str:
    widths = "-".join(map(str, (config.edge.encoder, *config.edge.graph, *config.edge.body)))
    return f"Widths {widths}, {config.preprocess.steps} steps"

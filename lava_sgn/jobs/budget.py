"""Choosing the size of `edge` for an energy budget. The test split plays no part in it."""

import dataclasses
import shutil
from collections.abc import Iterator
from typing import Any

import torch
from msgspec.structs import replace

from hardware_profiles.counts import count
from hardware_profiles.pricing import price
from hardware_profiles.profile import load_profile
from lava_sgn import console
from lava_sgn.config import Config, changed
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.splits import validation
from lava_sgn.jobs.job import train_and_score
from lava_sgn.jobs.prepare import BUDGETED, Job
from lava_sgn.layers.graph import Graph
from lava_sgn.results import Training
from lava_sgn.stored.build import build
from lava_sgn.stored.folder import RunFolder
from lava_sgn.stored.run import Run
from lava_sgn.training import devices
from lava_sgn.training.processes import leads
from netx_export.errors import InputError, RunError
from sim.simulate import simulate

_WIDTHS = (0.0625, 0.125, 0.25, 0.375, 0.5, 0.75, 1, 1.5, 2, 3, 4)
_TRIALS, _TRIAL_SHARE = 4, 0.25
_SLACK = 1.1
"""An untrained network is still tried if it costs up to this multiple of the budget."""
_SPACING = 0.6
"""Of the networks wider than the configured one, each trial costs at most this fraction of the last."""
MARGIN = 0.97
"""The fraction of the budget to aim for, since new clips may cost a little more than training clips."""


def train_within_budget(job: Job, folder: RunFolder) -> Training:
    """Train the best candidate in full. If it then exceeds the budget, train the next one."""
    budget_uj = job.config.energy_budget
    for candidate in _candidates(job, folder):
        console.note(f"{_describe(candidate.config)}: training in full.")
        result, energy = _train_and_price(candidate, folder)
        if energy <= MARGIN * budget_uj:
            result["energy_uj"] = {"45nm": energy}
            return result
    raise RunError(
        f"No network stayed under {budget_uj:g} uJ once fully trained. The last one cost {energy:.3g} uJ."
    )


def _train_and_price(job: Job, folder: RunFolder) -> tuple[Training, float]:
    result = train_and_score(job, folder)
    with devices.training_on(job.config, job.request.device) as fabric:
        energy = _energy_uj(Run(folder.path).graph, job, 256) if fabric.is_global_zero else 0.0
        return result, fabric.broadcast(energy)


def _energy_uj(graph: Graph, job: Job, most_clips: int) -> float:
    """The full count at 45 nm for one clip, as the mean over some of the training clips."""
    sample, network = _sample(job, most_clips), graph.lower()
    activity = simulate(network, job.task.encode(sample, job.card).inputs).activity
    return price(count(network, activity, len(sample)), load_profile("45nm")).energy_uj


def _sample(job: Job, most: int) -> Dataset:
    clips = job.dataset.split("train")
    return clips.take(slice(None, None, -(-len(clips) // most)))


def _shapes(config: Config, width: float) -> Iterator[dict[str, Any]]:
    """Yield the sizes to try at this width, cheapest first.

    A network wider than the configured one may have more steps, and any other may have fewer.
    """
    edge = config.edge
    for length in (1, 2) if width > 1 else (0.25, 0.5, 1):
        sizes = (
            max(round(edge.encoder * width), 4),
            [max(round(channels * width), 4) for channels in edge.graph],
            [max(round(channels * width), 16) for channels in edge.body],
            max(int(config.preprocess.steps * length), 1),
        )
        yield dict(zip(BUDGETED, sizes, strict=True))


def _priced_shapes(job: Job) -> list[tuple[float, Job]]:
    """Price all widths up to the first at which nothing fits, and sort them from the most costly down."""
    priced: list[tuple[float, Job]] = []
    # A resumed training has come out too costly, and only smaller shapes can do better.
    for width in (width for width in _WIDTHS if job.starts or width < 1):
        own = [_price_shape(job, shape) for shape in _shapes(job.config, width)]
        priced += own
        if own[0][0] > _SLACK * job.config.energy_budget:
            break
    return sorted(priced, key=lambda row: -row[0])


def _price_shape(job: Job, shape: dict[str, Any]) -> tuple[float, Job]:
    """Price a pruned but untrained network. That suffices, since batch norm sets the firing rates."""
    config = changed(job.config, shape)
    encoder = job.task.describe(job.dataset.split("train"), config, None)
    card = replace(job.card, preprocess=encoder.preprocess, inputs=encoder.inputs)
    shaped = dataclasses.replace(job, config=config, card=card, starts=True)
    with devices.own_torch_state():
        torch.manual_seed(config.seed)
        graph = build(config, card)
        assert isinstance(graph, Graph)
        graph.prune(config.optimiser.sparsity)
        graph.prime(torch.from_numpy(job.task.encode(_sample(job, 32), card).inputs))
    return _energy_uj(graph, shaped, 32), shaped


def worth_trying(priced: list[tuple[float, Job]], own: Config) -> list[Job]:
    """The networks that may fit, most costly first.

    The last trial is kept for a network no wider than `own`, so a wider one is chosen only if it does better
    on validation clips.
    """
    fitting = [row for row in priced if row[0] <= _SLACK * own.energy_budget]
    wider: list[Job] = []
    others, most_uj = [], float("inf")
    for energy, shaped in fitting:
        if shaped.config.edge.encoder <= max(own.edge.encoder, 4):
            others.append(shaped)
        elif energy <= most_uj:
            wider.append(shaped)
            most_uj = _SPACING * energy
    return wider[: _TRIALS - 1] + others


def _candidates(job: Job, folder: RunFolder) -> Iterator[Job]:
    """Yield a resumed job itself, then the networks that kept the budget in a short trial, best first."""
    config, budget_uj = job.config, job.config.energy_budget
    if (config.model, config.neurons, config.init, config.graph) != ("edge", "slayer", "", None):
        raise InputError(
            "--energy-budget sizes a new `edge` with SLAYER neurons. Leave it out, or train that."
        )
    if not job.starts:
        yield job
    priced, scored = _priced_shapes(job), []
    trial_folder = RunFolder(folder.path / ".trial")
    for shaped in worth_trying(priced, job.config):
        short = replace(shaped.config, epochs=max(round(config.epochs * _TRIAL_SHARE), 1))
        held_out = dataclasses.replace(validation(job.dataset), tests_on_validation=False)
        try:
            trial, energy = _train_and_price(
                dataclasses.replace(shaped, config=short, dataset=held_out), trial_folder
            )
        finally:
            if leads():
                shutil.rmtree(trial_folder.path, ignore_errors=True)
        console.note(f"{_describe(short)}: {energy:.3g} uJ, and {trial.accuracy:.1%} on validation.")
        if energy <= MARGIN * budget_uj:
            scored.append((-trial.accuracy, energy, shaped))
        if len(scored) == _TRIALS:
            break
    if not scored:
        least = priced[-1][0]
        raise RunError(
            f"No edge network fits {budget_uj:g} uJ on this data: the smallest costs about {least:.2g} uJ."
        )
    yield from (shaped for *_, shaped in sorted(scored, key=lambda row: row[:2]))


def _describe(config: Config) -> str:
    widths = "-".join(map(str, (config.edge.encoder, *config.edge.graph, *config.edge.body)))
    return f"Widths {widths}, {config.preprocess.steps} steps"

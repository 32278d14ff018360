"""From DATA and settings to a Job: the split, the resolved settings and the card of a run. No torch yet."""

import dataclasses
import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from lava_sgn.card import Card
from lava_sgn.config import Config, as_table, changed, check_used, merged, own_settings, read_preset, resolve
from lava_sgn.data import splits
from lava_sgn.data.channels import in_channel_order
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.given import Data, open_data
from lava_sgn.data.load import LayoutChoice
from lava_sgn.data.marks import mark_split
from lava_sgn.stored import open_model
from lava_sgn.stored.folder import RunFolder
from lava_sgn.stored.model import Model
from lava_sgn.tasks import task_for
from lava_sgn.tasks.base import Task
from netx_export.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable

    from torch import Tensor

    from lava_sgn.training.loop import OwnLoop

_LEAST_EPOCHS, _MOST_EPOCHS = 10, 400
BUDGETED = ("edge.encoder", "edge.graph", "edge.body", "preprocess.steps")
"""The settings that an energy budget chooses."""


@dataclass(frozen=True)
class Request:
    """What the user asked for. `settings` win over those of the `file`, which may hold other models' too."""

    data: Data
    layout: LayoutChoice = None
    file: dict[str, Any] = dataclasses.field(default_factory=dict)
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)
    device: str = "auto"
    task: Task | None = None
    loss: Callable[[Tensor, Tensor], Tensor] | None = None
    loop: OwnLoop | None = None

    @property
    def given(self) -> dict[str, Any]:
        return merged([self.file, self.settings])

    @property
    def own_code(self) -> tuple[str, ...]:
        return tuple(name for name in ("task", "loss", "loop") if getattr(self, name) is not None)


@dataclass(frozen=True, eq=False)
class Plan:
    """The data as it was read, and the settings as they were given."""

    request: Request
    task: Task
    dataset: Dataset
    config: Config
    source: Model | None
    """The model to start from."""


@dataclass(frozen=True, eq=False)
class Job(Plan):
    """A plan whose data is split and whose epochs are settled. `starts` is False if it resumes a run."""

    card: Card
    starts: bool = True


def plan_training(request: Request, folder: RunFolder) -> Plan:
    given = request.given
    source = open_model(given["init"]) if given.get("init") else None
    if source is not None and source.path.resolve() == folder.path.resolve():
        raise InputError(f"--init and --out are both {folder.path}, which would lose it. Use another --out.")
    given = merged([inherited_settings(source), given]) if source else given
    first = resolve(given) if "model" in given else None  # bad settings are refused before any data is read
    layout = request.layout or (source.own_card.layout if source else None)
    dataset = open_data(request.data, layout, first.protocol if first else str(given.get("protocol", "")))
    task = request.task or task_for(dataset, first.model if first else None)
    config = first or resolve(given, {"model": task.models[0]})
    check_used(config, request.settings)
    if source is not None:
        _check_same_input(source, dataset)
        dataset = in_channel_order(dataset, source.own_card.channels)
    return Plan(request, task, dataset, resolve(own_settings(config)), source)


def inherited_settings(source: Model) -> dict[str, Any]:
    """The settings that `--init` takes over from `source`: those of its network and its input."""
    config = source.config
    settings = own_settings(replace(config, preprocess=config.preprocess.unmeasured()))
    kept = ("model", "graph", "neuron", "preprocess", "recognition", read_preset(config.model)[0].network)
    return {key: value for key, value in settings.items() if key in kept}


def _check_same_input(source: Model, dataset: Dataset) -> None:
    card = source.own_card
    theirs, ours = (len(card.layout.joints), card.dims), (len(dataset.layout.joints), dataset.dims)
    if theirs != ours:
        raise InputError(
            f"--init {source.path} was trained on {theirs[0]} joints of {theirs[1]} values, "
            f"but {dataset.name} has {ours[0]} joints of {ours[1]}. "
            "Leave --init out, or use data with its joints."
        )


def prepare(plan: Plan, split: Dataset | None = None) -> Job:
    """Make a Job. `split` is the plan's data with the caller's own test clips; by default the task splits."""
    task, config = plan.task, plan.config
    dataset = task.split(plan.dataset) if split is None else split
    task.check(dataset)
    train = dataset.split("train")
    card = task.describe(train, config, plan.source.own_card if plan.source else None)
    _check_graph(config, card)
    card = replace(
        card,
        data=dataset.name,
        channels=dataset.channels,
        estimator=dataset.estimator,
        protocol=dataset.protocol,
        typical_frames=int(np.median(train.lengths)),
        trained_with_own=plan.request.own_code,
        **_digests(train),
    )
    if "test" in dataset.splits and (dataset is not plan.dataset or dataset.protocol in splits.VALIDATIONS):
        held_out = dataset.split("test")
        ids, frames = tuple(held_out.ids.tolist()), tuple(held_out.lengths.tolist())
        card = replace(card, test_ids=ids, test_frames=frames, marks=mark_split(dataset))
    if not config.epochs:
        shown = len(train) * config.optimiser.repeats * config.loss.views
        epochs = round(read_preset(config.model)[0].clips_shown / shown)
        config = replace(config, epochs=min(max(epochs, _LEAST_EPOCHS), _MOST_EPOCHS))
    return Job(plan.request, task, dataset, config, plan.source, card)


def _check_graph(config: Config, card: Card) -> None:
    if config.graph is None:
        return
    shape, source, outputs = card.inputs, config.graph.input, config.graph.readout.outputs
    if source.size != shape.sites * shape.channels:
        needed = f"channels={shape.channels}" + f", sites={shape.sites}" * (shape.sites > 1)
        raise InputError(
            f"Your Graph takes {source.size} values a step, "
            f"but this data gives {shape.sites * shape.channels}. "
            f"Make it with Graph({needed}), or check that time is the first axis of each clip."
        )
    if outputs != len(card.classes):
        raise InputError(
            f"Your Graph's Readout has {outputs} outputs, but the data has {len(card.classes)} classes. "
            "Give it one for each."
        )


def prepare_resuming(request: Request, folder: RunFolder) -> Job:
    """The Job that continues the training in `folder`. Other data or settings are refused."""
    config, card = folder.config(), folder.card()
    asked = changed(config, request.given)
    if config.energy_budget:
        stored = as_table(config)
        asked = changed(asked, {key: stored[key.split(".")[0]][key.split(".")[1]] for key in BUDGETED})
    if own_settings(asked) != own_settings(config) or request.own_code != card.trained_with_own:
        own = "".join(f", and with your own {name}" for name in card.trained_with_own)
        raise InputError(
            f"These settings are not the ones in {folder.path}. Resume with those{own}, or use --init."
        )
    if request.loop is not None and not folder.weights.exists():
        raise InputError(f"A loop of your own cannot be resumed. Start {folder.path} again, with overwrite.")
    dataset = open_data(request.data, request.layout or card.layout, config.protocol)
    dataset = in_channel_order(dataset, card.channels)
    if card.test_ids:
        dataset = splits.with_test_clips(dataset, np.isin(dataset.ids, card.test_ids))
    if any(getattr(card, key) not in ("", found) for key, found in _digests(dataset.split("train")).items()):
        raise InputError(
            f"{dataset.name} is not the data that {folder.path} was started on. Resume on that, "
            "or use --init."
        )
    source = open_model(config.init) if config.init and not folder.has_weights else None
    task = request.task or task_for(dataset, config.model)
    return Job(request, task, dataset, config, source, card, starts=False)


def remarks(job: Job) -> list[str]:
    """What a user should know before a training starts."""
    found, dataset = [], job.dataset
    if job.card.test_ids:
        people = set(dataset.split("test").people) - set(dataset.split("train").people)
        whose = f": all clips of {len(people)} of the people" if people and "" not in people else ""
        found.append(f"{len(job.card.test_ids):,} clips are held out to test on{whose}.")
    if copies := int(splits.copies_in_training(dataset).sum()):
        found.append(
            f"{copies} test clips are exact copies of training clips, so the accuracy will be too high."
        )
    return found + job.task.remarks(job.config, job.card)


def _digests(train: Dataset) -> dict[str, str]:
    listing = repr([column.tolist() for column in (train.ids, train.labels, train.lengths)]).encode()
    content = splits.clip_digests(train).astype("<u8").tobytes()
    return {
        "data_digest": hashlib.sha256(listing).hexdigest(),
        "content_digest": hashlib.sha256(content).hexdigest(),
    }

"""The one-pass rival: a ReLU network that processes a clip in one step. Its estimate, and how to train it."""

import numpy as np

from hardware_profiles.activity import Activity
from hardware_profiles.counts import Counts, Layer, Work, count
from hardware_profiles.rules import Rules
from lava_sgn.card import Card
from lava_sgn.config import resolve
from lava_sgn.data.layout import NO_SKELETON, named_layouts
from lava_sgn.stored.model import Model
from lava_sgn.tasks import task_of
from netx_export.network import Network
from netx_export.nodes import Population

PRESET = "one-pass"


def estimate_one_pass(network: Network, activity: Activity, clips: int, card: Card | None) -> Counts:
    """Estimate the counts of the same layers as a ReLU network that sees each frame once.

    The first layers with weights are applied once to each frame. Later layers run once per clip, or at every
    step of a stream. Zeros in the input and in the weights stay zero, and half of all other values are
    assumed to be zero. Neuron state, delays and recurrence are left out. All frames share their weights,
    which takes the least memory.
    """
    passes = 2 * activity.passes
    half = {name: np.full_like(events, passes // 2) for name, events in activity.events.items()}
    one_step = Activity(passes, 1, half, dict.fromkeys(activity.coincidences, 0))
    measured, assumed = Rules(network, activity, clips), Rules(network, one_step, 2 * clips)
    is_stream = card is not None and card.inputs.steps is None
    new_share, layers = 1.0 if is_stream else _share_of_new_frames(card), []
    hold_frames = {network.input.name}
    for layer in count(network, one_step, 2 * clips).layers:
        if not isinstance(network[layer.name], Population):
            halved = [Work(w.operation, macs=w.dense_ops / 2) for w in layer.work]
            layers.append(Layer(layer.name, layer.kind, tuple(halved)))
            continue
        work, weights = [], 0
        forward = [p for p in network.into(layer.name) if network.precedes(p.sources[0], layer.name)]
        for projection in forward:
            size = 0 if projection.weight is None else projection.weight.size
            frames = activity.steps * new_share if is_stream or projection.sources[0] in hold_frames else 1
            weights += size
            if projection.sources == (network.input.name,):
                seen = measured.projection(projection)
                work.append(Work(seen.operation, seen.sops * new_share, seen.macs * new_share))
            else:
                once = assumed.projection(projection)
                operations = (once.sops + once.macs) * frames
                work.append(
                    Work(once.operation, macs=operations) if size else Work(once.operation, operations)
                )
        if all(p.weight is None and p.sources[0] in hold_frames for p in forward):
            hold_frames.add(layer.name)
        layers.append(Layer(layer.name, "relay", tuple(work), weights, layer.neurons))
    return Counts(tuple(layers), 8)


def _share_of_new_frames(card: Card | None) -> float:
    """The fraction of a step's input frames that no earlier step has seen."""
    if card is None or card.layout == NO_SKELETON or card.preprocess.signals:
        return 1.0
    settings = card.preprocess
    return settings.frames_per_step / (settings.frames_per_step + settings.history)


def rival_options(model: Model) -> str | None:
    """The options of `train` that make the model's rival. None for gait, which has no one-step form."""
    card = model.card
    if card is None:
        return f"--layout none --config {PRESET}"
    if card.preprocess.signals:
        return None
    default = task_of(model).models[0]
    options = [f"--model {default} --config {PRESET}"]
    if card.layout in (NO_SKELETON, *named_layouts().values()):
        options.append(f"--layout {card.layout.name}")
    if card.protocol and model.config.protocol:
        options.append(f"--protocol {card.protocol}")
    if (sparsity := model.config.optimiser.sparsity) > resolve({"model": default}).optimiser.sparsity:
        options.append(f"--set optimiser.sparsity={sparsity:g}")
    return " ".join(options)

"""Small models for tests."""

import subprocess
import sys
from pathlib import Path

import torch

from lava_sgn.card import FORMAT_VERSION, Card, InputShape
from lava_sgn.config import resolve
from lava_sgn.data.layout import Layout
from lava_sgn.jobs.prepare import Request, plan_training, prepare
from lava_sgn.stored.build import build
from lava_sgn.stored.folder import RunFolder

SMALL_EDGE = {"edge.encoder": 12, "edge.graph": [10], "edge.body": [48, 40], "optimiser.batch": 12}
SMALL_SGN = {
    "model": "signal-sgn",
    "signal.channels": [16, 16, 24],
    "signal.heads": 2,
    "preprocess.steps": 6,
    "preprocess.normalisation": "body",
    "optimiser.batch": 12,
    "optimiser.readout_rate": 10,
}
TREE = Layout(tuple("abcdefg"), (-1, 0, 1, 1, 0, 4, 4))


def primed(settings, layout=TREE, dims=3, classes=5, clips=6, seed=0):
    """A model with random norms whose statistics fit its inputs, and those inputs."""
    config = resolve(settings)
    names = tuple(map(str, range(classes)))
    torch.manual_seed(seed)
    card = Card(
        format_version=FORMAT_VERSION,
        model=config.model,
        neurons=config.neurons,
        task="action",
        layout=layout,
        dims=dims,
        inputs=InputShape.of_poses(config.preprocess, layout, dims),
        preprocess=config.preprocess,
        classes=names,
    )
    graph = build(config, card)
    shape = (clips, graph.steps, graph.input.sites, graph.input.channels)
    inputs = (torch.randn(shape) * 32).round().clamp(-127, 127).to(torch.int8)
    with torch.no_grad():
        for name, parameter in graph.named_parameters():
            if name.endswith("affine"):
                parameter.copy_(torch.rand_like(parameter) + torch.tensor([[0.8], [0.2]]))
                parameter[0, 0] *= -1
                parameter[1] += any(role in name for role in ("query", "key", "value"))  # so attention fires
            elif "window" in name or name.endswith("beta"):
                parameter.copy_(torch.rand_like(parameter) * 2 - 0.5)
    graph.prime(inputs)
    return graph, inputs


def prepared(data, settings):
    """The job that `train` would start."""
    return prepare(plan_training(Request(data, settings=settings), RunFolder(Path("unused"))))


def command(*arguments, **options):
    line = [sys.executable, "-m", "lava_sgn", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)

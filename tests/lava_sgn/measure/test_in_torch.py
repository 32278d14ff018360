from dataclasses import replace

import numpy as np
import pytest
import torch

import lava_sgn
from lava_sgn.measure.in_torch import run_in_torch
from lava_sgn.measure.workload import open_workload
from lava_sgn.stored.run import TorchModel


class Plain(torch.nn.Linear):
    def forward(self, inputs):
        return super().forward(inputs.float().relu())


def test_a_torch_module_is_counted_on_every_clip(edge_run, actions):
    run, workload = lava_sgn.open_model(edge_run), open_workload(edge_run, actions)
    model = TorchModel(run.path, run.card, run.config, Plain(run.card.inputs.channels, 5))
    positive = np.count_nonzero(workload.inputs(slice(None)) > 0, axis=(1, 2, 3))
    assert len(positive) > 16 and positive.std() > 0
    subject = run_in_torch(replace(workload, model=model))[0].subject
    assert subject.counts.macs == pytest.approx(5 * positive.mean())

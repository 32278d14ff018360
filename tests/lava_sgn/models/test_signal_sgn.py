"""Each module against the paper's equations, written out in the paper's own order."""

import pytest
import torch
from torch.nn import functional

from lava_sgn.data.layout import get_layout, named_layouts
from lava_sgn.models.multiwavelets import filters
from lava_sgn.models.skeleton_graph import relations
from tests.models import SMALL_SGN, TREE, primed


@pytest.fixture(scope="module")
def paper():
    graph, inputs = primed(SMALL_SGN | {"neurons": "float"})
    with torch.no_grad():
        yield Paper(graph.eval(), graph.trace(inputs), inputs)


class Paper:
    """Tensors are (steps, clips, joints, channels)."""

    def __init__(self, graph, emitted, inputs):
        self.layers, self.emitted, self.inputs = graph.layers, emitted, inputs

    def __getitem__(self, names):
        return sum(self.emitted[name] for name in names.split())

    def weight(self, name):
        return self.layers[name].synapse.weight.flatten(1)

    def bn(self, name, x):
        norm = self.layers[name].norm
        return functional.batch_norm(x.flatten(0, 2), *norm.running, *norm.affine).view_as(x)

    def phi(self, name, x):
        return sn(self.bn(name, x @ self.weight(name).T))

    def check(self, name, expected):
        assert 0 < expected.mean() < 1
        assert (self.emitted[name] != expected).float().mean() < 1e-3, name  # rounding can move a spike


def sn(x, threshold=1.0):
    v, spikes = 0, []
    for step in x:
        h = v + (step - v) / 2
        spikes.append((h >= threshold).float())
        v = h * (1 - spikes[-1])
    return torch.stack(spikes)


def attend(q, k, v):
    heads = zip(*(x.chunk(2, -1) for x in (q, k, v)), strict=True)
    return sn(torch.cat([q @ k.mT @ v for q, k, v in heads], -1) * 0.125, threshold=0.5)


def test_encoder(paper):
    paper.check("encoder", paper.phi("encoder", paper.inputs.transpose(0, 1) / 32))


def test_sgc(paper):
    x, inward = paper["encoder"], torch.zeros(7, 7)
    inward[TREE.parents[1:], range(1, 7)] = 1
    parts = [torch.eye(7), inward, inward.T]
    root = torch.diag(sum(parts).sum(1) ** -0.5)
    weights = paper.weight("sgc1_graph").chunk(3, 1)
    convolved = sum(root @ part @ root @ x @ weight.T for part, weight in zip(parts, weights, strict=True))
    paper.check("sgc1_graph", sn(paper.bn("sgc1_graph", convolved)))
    paper.check("sgc1_skip", paper.phi("sgc1_skip", x))
    g = paper["sgc1_graph sgc1_skip"]
    paper.check(
        "sgc1_out",
        paper.phi("sgc1_out", attend(*(paper.phi(f"sgc1_{r}", g) for r in ("query", "key", "value")))),
    )


def test_fsc(paper):
    g = paper["sgc1_graph sgc1_skip sgc1_out"]
    kernel = paper.weight("fsc1_conv").view(16, 3, 16).transpose(1, 2)
    along = functional.conv1d(g.flatten(0, 1).mT, kernel, padding=1).mT.reshape(g.shape)
    paper.check("fsc1_conv", sn(paper.bn("fsc1_conv", along)))
    window = paper.layers["fsc1_real"].feeds[0].window.weight
    spectrum = torch.fft.fft(paper["fsc1_conv"] * window[:, None], dim=2)
    real = paper.bn("fsc1_real", spectrum.real @ paper.weight("fsc1_real").T)
    imaginary = paper.bn("fsc1_imaginary", spectrum.imag @ paper.weight("fsc1_imaginary").T)
    paper.check("fsc1_sum_out", paper.phi("fsc1_sum_out", sn(real + imaginary)))
    paper.check("fsc1_difference_out", paper.phi("fsc1_difference_out", sn(real - imaginary)))


def test_blocks_add_up_with_their_residuals(paper):
    def block(n):
        return paper[f"sgc{n}_graph sgc{n}_skip sgc{n}_out fsc{n}_sum_out fsc{n}_difference_out"]

    paper.check("sgc2_skip", paper.phi("sgc2_skip", block(1)))
    paper.check("sgc3_skip", paper.phi("sgc3_skip", block(2) + block(1)))
    paper.check("backbone", sn(block(3) + paper["res3_sum_out res3_difference_out"]))


def test_mwtf_and_readout(paper):
    down = paper.bn("mwtf_down", paper["backbone"] @ paper.weight("mwtf_down").T)
    x, total = torch.cat([down, down[:2]]), 0  # 6 frames, padded to 8
    (low_even, low_odd), (high_even, high_odd) = (torch.tensor(f).float().chunk(2, 1) for f in filters(8))

    def upsampled(band):
        rows = functional.interpolate(band.flatten(1).T[None], 8, mode="linear")
        return rows[0].T.reshape(8, *band.shape[1:])[:6]

    for _ in range(3):
        even, odd = x[::2], x[1::2]
        x = even @ low_even.T + odd @ low_odd.T
        d, s = upsampled(even @ high_even.T + odd @ high_odd.T), upsampled(x)
        for asks, answers in ((d, s), (s, d)):
            total += attend(
                paper.phi("mwtf_query", asks), paper.phi("mwtf_key", asks), paper.phi("mwtf_value", answers)
            )
    paper.check("mwtf_out", paper.phi("mwtf_out", total + paper.phi("mwtf_value", s)))
    readout = paper.layers["readout"]
    features = paper["backbone"].mean((0, 2)) + readout.beta * paper["mwtf_out"].mean((0, 2))
    torch.testing.assert_close(paper["readout"], readout.linear(features))


@pytest.mark.parametrize(
    ("settings", "millions"),
    [({"signal.fsc": "none", "signal.mwtf": []}, 1.03), ({"signal.mwtf": []}, 1.65), ({}, 1.74)],
)
def test_parameters_are_the_paper_s(settings, millions):
    settings = settings | {"model": "signal-sgn", "neurons": "float"}
    graph, _ = primed(settings, get_layout("ntu25"), classes=60, clips=1)
    assert sum(parameter.numel() for parameter in graph.parameters()) == pytest.approx(
        millions * 1e6, rel=0.03
    )


@pytest.mark.parametrize("name", named_layouts())
def test_every_bone_is_inward_and_outward(name):
    layout = get_layout(name)
    _, inward, outward = relations(layout)
    assert inward.sum() == outward.sum() == len(layout.joints) - 1
    assert all(inward[parent, joint] and outward[joint, parent] for joint, parent in layout.bones)

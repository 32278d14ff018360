import numpy as np
import pytest
import pywt
import torch
from torch import nn

from lava_sgn import InputError, count_module
from lava_sgn.data.layout import get_layout
from lava_sgn.layers.graph import Graph
from lava_sgn.layers.neurons import Style
from lava_sgn.models.edge import add_edge
from lava_sgn.models.gait_graph import GaitGraph
from lava_sgn.models.gait_transformers import GaitFormer, GaitMixer, SpatialEncoder, TransformerBlock
from lava_sgn.models.wavelet_stream import SCALES, Cwt, WaveletStream, WithWavelets
from lava_sgn.settings import Edge

NAMES = {"morl": "morl", "mexh": "mexh", "gaus1": "gaus1", "shan": "shan1.5-1.0", "cmor": "cmor1.5-1.0"}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", NAMES)
def test_the_cwt_is_pywavelets(name):
    signals = torch.randn(3, 5, 59)
    expected = np.moveaxis(pywt.cwt(signals.double().numpy(), SCALES, NAMES[name])[0], 0, 2)
    with torch.autocast("cpu", torch.bfloat16):
        parts = Cwt(name, 59)(signals).numpy()
    assert np.abs(expected).max() > 1
    np.testing.assert_allclose(parts[:, :, 0], expected.real, rtol=0, atol=1e-4)
    np.testing.assert_allclose(parts[:, :, 1:].sum(2), expected.imag, rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", ["morl", "cmor"])
def test_scalograms_are_the_log_magnitude_of_each_joint_and_axis(name):
    velocities = torch.randn(2, 19, 4, 3)
    maps = WaveletStream(4, 3, 20, name).scalograms(velocities)
    expected = np.log1p(np.abs(pywt.cwt(velocities[1, :, 3, 2].double().numpy(), SCALES, NAMES[name])[0]))
    np.testing.assert_allclose(maps[1, 3, 2], expected, atol=1e-4)


@pytest.mark.parametrize("name", ["haar", "morlet", ""])
def test_other_names_are_refused(name):
    with pytest.raises(InputError, match="Use morl"):
        Cwt(name, 59)


def spiking_action_model(dims):
    graph = Graph(Style("float"), 20, 17, dims, unit=1)
    add_edge(graph, get_layout("coco17"), 10, Edge(encoder=4, graph=(4,), body=(16,)))
    return graph


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    "backbone",
    [lambda dims: nn.Sequential(nn.Flatten(), nn.Linear(20 * 17 * dims, 10)), spiking_action_model],
)
def test_the_stream_attaches_to_any_backbone(backbone, dims):
    model = WithWavelets(backbone(dims), 10, WaveletStream(17, dims, 20, scales=(2, 4, 8), channels=4))
    embeddings = model(torch.randn(3, 20, 17, dims))
    assert embeddings.shape == (3, 128)
    torch.testing.assert_close(embeddings.norm(dim=1), torch.ones(3))
    embeddings[:, 0].sum().backward()
    assert all(weight.grad.any() for weight in model.parameters() if weight.ndim > 2)
    assert all(weight.grad is not None for weight in model.parameters())


def test_the_stream_sees_motion_and_not_place():
    blind = nn.Sequential(nn.Flatten(), nn.Linear(20 * 5 * 2, 1))
    nn.init.zeros_(blind[1].weight)
    model, poses = (
        WithWavelets(blind, 1, WaveletStream(5, 2, 20, channels=4)).eval(),
        torch.randn(1, 20, 5, 2),
    )
    torch.testing.assert_close(model(poses + torch.randn(5, 2)), model(poses))
    assert not torch.allclose(model(3 * poses), model(poses), atol=1e-4)


def test_the_transformer_block_is_torchs():
    ours = TransformerBlock()
    theirs = nn.TransformerEncoderLayer(32, 8, 64, 0.0, "gelu", batch_first=True, norm_first=True)
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.qkv[1].parameters()
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = ours.out, ours.mlp[1], ours.mlp[3]
    tokens = torch.randn(3, 17, 32)
    torch.testing.assert_close(ours(tokens), theirs(tokens), atol=1e-4, rtol=0)
    with torch.no_grad():
        torch.testing.assert_close(ours(tokens), theirs(tokens))


def test_the_products_of_attention_are_counted():
    layers = count_module(TransformerBlock(), torch.randn(3, 17, 32)).layers
    macs = sum(work.macs for layer in layers for work in layer.work)
    linear, attention = 17 * 32 * (96 + 32 + 64 + 64), 2 * 17 * 17 * 32
    assert linear + attention <= macs < 1.1 * (linear + attention)


def test_gaitgraph_sums_each_hop_over_the_joints_that_it_reaches():
    layer = GaitGraph(get_layout("coco17"), 3).blocks[1][0][0]
    nn.init.normal_(layer.mask)
    poses = torch.randn(2, 3, 5, 17)
    by_hop = zip(layer.channels(poses).chunk(3, 1), layer.hops * layer.mask, strict=True)
    torch.testing.assert_close(layer(poses), sum(values @ reach for values, reach in by_hop))


@pytest.mark.parametrize(
    ("make", "published"),
    [
        (lambda: SpatialEncoder(17, 2), 34_880),
        (lambda: GaitMixer(17, 2), 166_304),
        (lambda: GaitFormer(17, 2), 141_952),
        # The published masks have a fourth 17 x 17 plane, which no hop uses.
        (lambda: GaitGraph(get_layout("coco17"), 3), 319_530 - 7 * 17 * 17),
    ],
)
def test_backbones_have_the_published_sizes(make, published):
    assert sum(weight.numel() for weight in make().parameters()) == published

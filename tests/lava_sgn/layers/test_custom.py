"""Delays, recurrence, lasting currents and images, against the back ends and stock SLAYER."""

import copy

import numpy as np
import pytest
import torch
from torch.nn import functional

from lava_sgn.layers.neurons import Style, slayer
from lava_sgn.models.sketch import Block, Conv, Graph, Pool, Readout
from netx_export.files import read, write
from sim.simulate import simulate
from tests.lava_sgn.layers.sketches import SKETCHES, assert_exact, chain, draw_inputs, prime


@pytest.mark.parametrize("bits", [0, 8])
@pytest.mark.parametrize("name", SKETCHES)
def test_an_untrained_network_fires_and_the_engine_emits_the_same(name, bits):
    graph, inputs = prime(SKETCHES[name](), bits=bits)
    assert_exact(graph, inputs)
    for layer, emitted in graph.trace(inputs, scores=False).items():
        assert layer == "input" or 0.01 < emitted.mean() < 0.6, layer


@pytest.mark.parametrize("name", ["slow", "images", "branches"])
def test_lava_emits_the_same(name):
    assert_exact(*prime(SKETCHES[name](), steps=12, clips=3), backend="lava")


def differentiate(graph, inputs):
    emitted = graph.trace(inputs)
    scores = emitted["readout"]
    (scores * torch.linspace(-1, 2, scores.numel()).view(scores.shape)).sum().backward()
    return emitted, {name: p.grad for name, p in graph.named_parameters() if p.requires_grad}


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("name", SKETCHES)
def test_stock_slayer_gives_the_same_spikes_and_gradients(name, frozen):
    (ours, inputs), (stock, _) = (
        prime(SKETCHES[name](), Style("slayer", k, 0.4), 12) for k in ("fused", "stock")
    )
    stock.load_state_dict(ours.state_dict())
    for graph in (ours, stock):
        graph.freeze(frozen)
    (emitted, gradients), (stock_emitted, stock_gradients) = (differentiate(g, inputs) for g in (ours, stock))
    for layer in emitted.keys() - {"readout"}:
        # A batch's statistics are sums of floats, whose rounding can move a spike, and with it the gradients.
        assert (emitted[layer] != stock_emitted[layer]).float().mean() <= (0 if frozen else 0.02), layer
    for key, gradient in gradients.items():
        assert gradient.any(), key
        error = (gradient - stock_gradients[key]).norm() / gradient.norm()
        assert error < (2e-3 if frozen else 0.25), key


def as_stock(block_type, network, name, *shape, **options):
    """One of SLAYER's own blocks, with the neurons of a lowered layer."""
    node = network[name]
    integers = {
        "vThMant": node.neuron.threshold,
        "iDecay": node.neuron.current_decay,
        "vDecay": node.neuron.voltage_decay,
    }
    block = block_type(slayer().neuron.cuba.neuron_params(integers), *shape, delay_shift=False, **options)
    bias = torch.tensor(node.bias) / 64
    block.neuron.norm = lambda current: current + bias.view(-1, *[1] * (current.ndim - 2))
    return block.eval()


def test_slayer_s_recurrent_block_emits_the_same():
    graph, inputs = prime(chain(widths=[14], recurrent=True, current_leak=0.5), bits=0)
    norm = graph.layers["layer0"].norm  # no bias, which this block of SLAYER's would keep in its current
    norm.affine.data[1] = norm.running[0] = 0
    network = graph.lower()
    block = as_stock(slayer().block.cuba.Recurrent, network, "layer0", 11, 14)
    for synapse, projection in zip(
        (block.input_synapse, block.recurrent_synapse), network.into("layer0"), strict=True
    ):
        synapse.pre_hook_fx = None  # which would round odd weights
        synapse.weight.data = torch.tensor(projection.weight[0] * 2.0**projection.exponent / 64).float()[
            ..., None, None, None
        ]
    ours = graph.eval().trace(inputs)["layer0"][:, :, 0].permute(1, 2, 0)
    assert torch.equal(block(inputs[:, :, 0].mT.float()), ours)
    graph.layers["layer0"].feedback.weight.data.zero_()
    assert not torch.equal(graph.trace(inputs)["layer0"][:, :, 0].permute(1, 2, 0), ours)


def test_slayer_s_conv_and_pool_emit_the_same():
    sketch = Graph(2, height=12, width=8)
    x = sketch.add("conv", Conv(5, sketch.input, stride=2))
    sketch.add("readout", Readout(3, sketch.add("pool", Pool(x))))
    graph, inputs = prime(sketch, bits=0)
    network, cuba = graph.lower(), slayer().block.cuba
    conv = as_stock(cuba.Conv, network, "conv", 2, 5, 3, stride=2, padding=1, pre_hook_fx=None)
    weight = torch.tensor(network.into("conv")[0].weight / 64).float()
    conv.synapse.weight.data = weight.permute(1, 2, 0).reshape(5, 2, 3, 3, 1)
    spikes = conv(inputs.float().unflatten(2, (12, 8)).permute(0, 4, 2, 3, 1))
    gains = torch.tensor(network.into("pool")[0].weight[0].diagonal() / 64).float().view(5, 1, 1, 1)
    pooled = as_stock(cuba.Pool, network, "pool", 2, pre_hook_fx=None)(spikes * gains)
    emitted = graph.eval().trace(inputs)
    for name, theirs in (("conv", spikes), ("pool", pooled)):
        assert torch.equal(theirs.flatten(2, 3).permute(3, 0, 2, 1), emitted[name]), name


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("neurons", ["slayer", "float", "relu"])
@pytest.mark.parametrize("name", ["slow", "images", "branches"])
def test_every_parameter_learns_with_each_kind_of_neuron(name, neurons, bf16):
    graph, inputs = prime(SKETCHES[name](), Style(neurons, leak=0.4))
    with torch.autocast("cpu", enabled=bf16):
        _, gradients = differentiate(graph, inputs)
    for key, gradient in gradients.items():
        assert gradient.any() and gradient.isfinite().all(), key
    assert len(graph.lower().nodes) == len(graph.layers)


def train(graph, draw, steps, rate=0.01):
    optimiser = torch.optim.Adam(graph.parameters(), rate)
    graph.prime(draw()[0])
    for step in range(steps):
        inputs, labels = draw()
        optimiser.zero_grad()
        functional.cross_entropy(graph(inputs) * 20, labels).backward()
        optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimiser.step()
    graph.calibrate()
    inputs, labels = (torch.cat(parts) for parts in zip(*(draw() for _ in range(4)), strict=True))
    return (graph.eval()(inputs).argmax(1) == labels).float().mean()


def draw_pulses():
    """Two channels each pulse once, two steps apart. The label is which came first."""
    labels, first, clip = torch.randint(2, (32,)), torch.randint(0, 3, (32,)), torch.arange(32)
    inputs = torch.zeros((32, 12, 2), dtype=torch.int8)
    inputs[clip, first, labels] = inputs[clip, first + 2, 1 - labels] = 1
    return inputs, labels


@pytest.mark.parametrize(
    ("memory", "learns"),
    [({}, False), ({"delays": 4}, True), ({"recurrent": True}, True), ({"current_leak": 0.8}, True)],
)
def test_each_kind_of_memory_learns_an_order_that_none_cannot(memory, learns):
    graph, _ = prime(chain(2, [96], leak=0.0, **memory), steps=12, bits=0)
    accuracy = train(graph, draw_pulses, 80)
    assert accuracy > 0.9 if learns else accuracy < 0.7


def test_delays_move_to_where_the_loss_wants_them():
    graph, _ = prime(chain(1, [1], delays=20), Style("relu"), steps=60)
    block, wave = graph.eval().layers["layer0"], (torch.arange(60) / 6).sin()
    block.synapse.weight.data.fill_(1)
    inputs = (wave * 60).round().view(1, 60, 1)
    block.delays.position.data.fill_(9.5 / 16)
    wanted = graph.trace(inputs)["layer0"].detach()
    for start in (4, 15):
        block.delays.position.data.fill_(start / 16)
        optimiser = torch.optim.Adam([block.delays.position], 0.01)
        for _ in range(100):
            optimiser.zero_grad()
            (graph.trace(inputs, scores=False)["layer0"] - wanted).square().sum().backward()
            optimiser.step()
        assert abs(graph.lower().into("layer0")[0].delay_steps.item() - 9) <= 1


def test_delays_do_not_drift_to_the_ends_of_their_range():
    graph, _ = prime(chain(2, [96], leak=0.0, delays=6), steps=12, bits=0)
    train(graph, draw_pulses, 80)
    steps = graph.layers["layer0"].delays.steps()
    assert ((steps >= 1) & (steps < 6)).float().mean() > 0.4


def test_delays_stay_within_their_limit():
    graph, inputs = prime(chain(delays=True), steps=100, clips=2)
    graph.layers["layer0"].delays.position.data.normal_(2, 6)
    delays = graph.lower().into("layer0")[0].delay_steps
    assert (delays.min(), delays.max()) == (0, 62)
    assert_exact(graph, inputs)


@pytest.mark.parametrize("neurons", ["slayer", "float"])
def test_a_leaky_readout_scores_every_step_from_the_past_alone(neurons):
    graph, inputs = prime(SKETCHES["slow"](), Style(neurons, leak=0.4), steps=None)
    scores = graph.eval()(inputs)
    assert scores.shape == (5, 30, 4)
    torch.testing.assert_close(graph(inputs[:, :17]), scores[:, :17])
    running, expected = 0, []
    for spikes in graph.trace(inputs)["layer1"][:, :, 0]:
        running = 0.8 * running + 0.2 * graph.readout.linear(spikes)
        expected.append(running)
    for found in (
        scores.float(),
        copy.deepcopy(graph.readout).train().run(lambda _: graph.trace(inputs)["layer1"]),
    ):
        torch.testing.assert_close(found, torch.stack(expected, 1), rtol=0, atol=0.02)


def test_a_long_recording_is_exact_even_under_autocast():
    graph, _ = prime(SKETCHES["slow"](), steps=None)
    inputs = draw_inputs(graph, 1, 20_000)
    inputs[:, 5000:9000] = 127 * inputs[:, :1].sign()
    with torch.autocast("cpu"):
        assert_exact(graph, inputs)
    assert graph.lower().steps is None


@pytest.mark.parametrize("steps", [128, 1024])
def test_long_clips_keep_the_readout_s_bits_and_train(steps):
    def draw():
        labels = torch.arange(4)
        return (draw_inputs(graph, 4, steps)[:, :, 0] // 2 + 32 * functional.one_hot(labels, 4)[:, None]).to(
            torch.int8
        ), labels

    graph, _ = prime(chain(4, [256]), steps=steps, clips=1)
    assert train(graph, draw, 15) > 0.9
    weight = graph.lower().into("readout")[0].weight
    assert np.abs(weight).max() > 120 and len(np.unique(weight)) > 80
    assert_exact(graph, draw()[0][:, :, None])


def test_a_layer_may_have_the_name_of_a_method():
    sketch = Graph(3)
    sketch.add(
        "readout", Readout(2, sketch.add("train", Block(8, sketch.add("items", Block(8, sketch.input)))))
    )
    graph, inputs = prime(sketch)
    graph.load_state_dict(graph.state_dict())
    assert_exact(graph, inputs)


def test_a_pool_s_statistics_stay_true_when_its_scale_grows():
    graph, inputs = prime(SKETCHES["images"]())
    norm = graph.layers["pool"].norm
    before = norm.running[1].clone()
    norm.affine.data[0] *= 2
    for _ in range(30):
        graph(inputs)
    torch.testing.assert_close(norm.running[1], before, rtol=0.2, atol=0)


@pytest.mark.parametrize("bits", [0, 8])
@pytest.mark.parametrize("name", ["delays", "recurrent", "current", "images"])
def test_a_chain_is_written_as_stock_netx(name, bits, tmp_path):
    graph, inputs = prime(SKETCHES[name](), bits=bits)
    assert write(graph.lower(), tmp_path / "model.net") == "netx"
    voltages = simulate(read(tmp_path / "model.net"), inputs.numpy()).voltages
    np.testing.assert_array_equal(graph.eval()(inputs).detach(), voltages * graph.readout.score_per_volt)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("neurons", ["slayer", "float", "relu"])
@pytest.mark.parametrize("name", SKETCHES)
def test_16_bit_training_follows_float32(name, neurons, frozen):
    graph, inputs = prime(SKETCHES[name](), Style(neurons, leak=0.4), 12, clips=40)
    graph.freeze(frozen)
    compact = copy.deepcopy(graph)
    compact.compact = True
    results = []
    for model in (graph, compact):
        torch.manual_seed(0)
        results.append(differentiate(model, inputs))
    (emitted, gradients), (compact_emitted, compact_gradients) = results
    assert compact_emitted["input"].dtype == torch.bfloat16
    for layer in emitted.keys() - {"readout"}:
        assert ((emitted[layer] > 0) != (compact_emitted[layer] > 0)).float().mean() < 0.05, layer
    flat, compact_flat = (
        torch.cat([g.flatten() for g in each.values()]) for each in (gradients, compact_gradients)
    )
    assert functional.cosine_similarity(flat, compact_flat, 0) > 0.95

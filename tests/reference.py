"""The equations of `netx_export.nodes`, transcribed into plain numpy: slow, and independent of the engine."""

from dataclasses import fields, is_dataclass

import numpy as np

from hardware_profiles.activity import Activity
from netx_export.nodes import STATE_LIMIT, Attention, ClipMap, Cuba, Relay
from sim.result import Result


def wrap32(values):
    return values.astype(np.int32).astype(np.int64)


def scale(values, exponent):
    return wrap32(wrap32(values) << exponent) if exponent >= 0 else wrap32(values) >> -exponent


def decay(state, constant):
    product = state * (4096 - constant)
    return np.sign(product) * (np.abs(product) >> 12)


def drive(network, projection, emitted, step):
    """What one projection delivers at `step`: (passes, target sites, target channels)."""
    target = network[projection.target]
    total = np.zeros((len(emitted[target.name]), target.sites, target.channels), np.int64)
    weight, delays = projection.weight, projection.delay_steps
    if weight is None:
        weight = np.eye(target.channels, dtype=np.int64)[None] * (-1 if projection.negate else 1)
    if delays is None:
        delays = np.zeros(weight.shape, int)
    gains = np.ones(len(projection.taps), int) if projection.gains is None else projection.gains
    for delay in np.unique(delays[delays <= step]):
        x = sum(emitted[source][:, step - int(delay)] for source in projection.sources)
        delayed = np.where(delays == delay, weight, 0).astype(np.int64)
        for (part, to, origin), gain in zip(projection.taps, gains, strict=True):
            total[:, to] += int(gain) * (x[:, origin] @ delayed[part].T)
    return scale(total, projection.exponent)


def cuba(neuron, state, total, bias):
    u = wrap32(decay(state.get("u", 0), neuron.current_decay) + (total << 6))
    # Lava corrects an overflow once, so a current far out of range stays out of range.
    u = np.where(u > 2**23, u - 2**24, np.where(u <= -(2**23), u + 2**24, u))
    v = wrap32(decay(state.get("v", 0), neuron.voltage_decay) + u + (bias << 6))
    v = np.clip(v, -STATE_LIMIT, STATE_LIMIT)
    spikes = v > (neuron.threshold << 6)
    state.update(u=u, v=np.where(spikes, 0, v))
    return spikes


def sigma_delta(neuron, state, total, bias):
    state["v"] = wrap32(state.get("v", 0) + total)
    if neuron.stage == "sigma":
        return state["v"]
    level = (
        wrap32(total << 12) if neuron.stage == "delta" else np.maximum(wrap32(state["v"] + (bias << 12)), 0)
    )
    delta = wrap32(level - state.get("sent", 0))
    delta = np.where(np.abs(delta) >= (neuron.threshold << 12), delta, 0)
    state["sent"] = state.get("sent", 0) + delta
    return delta >> 6


def relay(state, total, bias):
    state["v"] = wrap32(total + bias)
    return state["v"]


def attention(node, q, k, v):
    """The product for one step, and its count of coincidences."""
    shape = (len(q), node.groups, node.sites // node.groups, node.heads, node.channels // node.heads)
    q, k, v = (x.reshape(shape) for x in (q, k, v))
    scores = np.einsum("rgihc,rgjhc->rghij", q, k)
    product = np.einsum("rghij,rgjhc->rgihc", scores, v)
    return product.reshape(len(q), node.sites, node.channels), int(scores.sum())


def clip_map(node, source):
    mapped = np.einsum("btoui,rusi->rtbso", node.matrix.astype(np.int64), source)
    return scale(mapped, node.exponent).reshape(*source.shape[:2], node.sites, node.channels)


def run(network, inputs):
    """Simulate (passes, steps, sites, channels) inputs, recording every population."""
    passes, lead = len(inputs), max(network.lead_steps.values())
    steps = lead + inputs.shape[1]
    emitted = {
        node.name: np.zeros((passes, steps, node.sites, node.channels), np.int64) for node in network.nodes
    }
    emitted[network.input.name] = np.pad(inputs.astype(np.int64), ((0, 0), (lead, 0), (0, 0), (0, 0)))
    states = {node.name: {} for node in network.populations}
    coincidences = {node.name: 0 for node in network.nodes if isinstance(node, Attention)}

    def advance(node, step):
        if isinstance(node, Attention):
            q, k, v = (emitted[name][:, step] for name in (node.query, node.key, node.value))
            emitted[node.name][:, step], pairs = attention(node, q, k, v)
            coincidences[node.name] += pairs
            return
        total = np.zeros((passes, node.sites, node.channels), np.int64)
        for projection in network.into(node.name):
            total = wrap32(total + drive(network, projection, emitted, step))
        bias = 0 if node.bias is None else node.bias.astype(np.int64)
        if isinstance(node.neuron, Relay):
            emitted[node.name][:, step] = relay(states[node.name], total, bias)
        else:
            dynamics = cuba if isinstance(node.neuron, Cuba) else sigma_delta
            emitted[node.name][:, step] = dynamics(node.neuron, states[node.name], total, bias)

    def finish(nodes):
        for step in range(steps):
            for node in nodes:
                if step >= lead - network.lead_steps[node.name]:
                    advance(node, step)

    waiting = []
    for node in network.nodes:
        if isinstance(node, ClipMap):
            finish(waiting)
            waiting = []
            emitted[node.name] = clip_map(node, emitted[node.source])
        else:
            waiting.append(node)
    finish(waiting)

    emitted = {name: values[:, lead:] for name, values in emitted.items()}
    outputs = {node.name: emitted[node.name] for node in network.populations}
    counted = [network.input.name, *outputs]
    events = {name: np.count_nonzero(emitted[name], axis=(0, 1)).astype(np.int64) for name in counted}
    voltages = states[network.output.name]["v"].reshape(passes, -1).astype(np.int32)
    return Result(Activity(passes, steps - lead, events, coincidences), voltages, outputs, seconds=0.0)


def assert_equal_records(found, expected, ignored=()):
    """Two Networks, or parts of them, are equal in every field but the `ignored` ones."""
    if is_dataclass(expected):
        assert type(found) is type(expected)
        for name in (field.name for field in fields(expected) if field.name not in ignored):
            assert_equal_records(getattr(found, name), getattr(expected, name), ignored)
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_equal_records(*pair, ignored)
    else:
        np.testing.assert_equal(found, expected)


def assert_same(result, expected):
    """Two recorded Results agree in every output, count and voltage."""
    assert list(result.outputs) == list(expected.outputs)
    for name, values in expected.outputs.items():
        np.testing.assert_array_equal(result.outputs[name], values, err_msg=name)
    assert result.activity.events.keys() == expected.activity.events.keys()
    for name, counts in expected.activity.events.items():
        np.testing.assert_array_equal(result.activity.events[name], counts, err_msg=name)
    assert result.activity.coincidences == expected.activity.coincidences
    assert (result.activity.passes, result.activity.steps) == (
        expected.activity.passes,
        expected.activity.steps,
    )
    np.testing.assert_array_equal(result.voltages, expected.voltages)

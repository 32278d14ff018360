"""Small cases whose counts were worked out on paper."""

import numpy as np
import pytest

from hardware_profiles.activity import Activity
from hardware_profiles.counts import count
from hardware_profiles.pricing import paper_energy_uj
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import (
    Attention,
    ClipMap,
    Cuba,
    Input,
    Population,
    Projection,
    Relay,
    SigmaDelta,
    same_site,
    taps_of,
)
from tests.random_networks import READOUT

LIF = Cuba(current_decay=4096, voltage_decay=2048, threshold=10)
WEIGHT = np.array([[[2, 0], [4, 6], [-2, 0]]])  # channel 0 reaches three neurons, channel 1 reaches one


def counted(source, nodes, projections, events, passes=1, steps=5, coincidences=None, **options):
    network = Network(source, tuple(nodes), tuple(projections), steps)
    silent = {n.name: np.zeros((n.sites, n.channels), np.int64) for n in (source, *network.populations)}
    seen = silent | {name: np.array(values) for name, values in events.items()}
    return count(network, Activity(passes, steps, seen, coincidences or {}), **options)


def test_a_spike_costs_each_non_zero_synapse_that_it_reaches():
    taps = np.array([[0, 0, 0], [0, 1, 0], [0, 1, 1]])  # site 0 reaches two sites, site 1 one
    counts = counted(
        Input("in", 2, 2),
        [Population("out", 2, 3, LIF)],
        [Projection(("in",), "out", taps, WEIGHT)],
        {"in": [[1, 2], [3, 5]], "out": [[5, 0, 0], [0, 1, 0]]},
    )
    assert (counts.sops, counts.macs) == (2 * (1 * 3 + 2 * 1) + (3 * 3 + 5 * 1), 0)
    assert (counts.dense_ops, counts.neuron_updates, counts.weight_bytes) == (3 * 6 * 5, 30, 6)
    layer = counts["out"]
    assert (layer.spikes, layer.rate, layer.silent_neurons, layer.saturated_neurons) == (6, 0.2, 4, 1)


def test_an_activity_of_no_steps_is_refused():
    with pytest.raises(InputError, match="no steps"):
        counted(Input("in", 1, 1), [Population("out", 1, 3, LIF)], [], {}, steps=0)


def test_a_graded_value_is_macs_unless_it_is_zero():
    counts = counted(
        Input("in", 2, 2, bits=8),
        [Population("out", 2, 3, LIF)],
        [Projection(("in",), "out", same_site(2), WEIGHT)],
        {"in": [[1, 0], [4, 2]]},
        weight_bits=32,
    )
    assert (counts.sops, counts.macs, counts.weight_bytes) == (0, 5 * 3 + 2 * 1, 24)


def test_a_sum_of_spikes_is_that_many_spikes():
    counts = counted(
        Input("in", 1, 2),
        [Population("twin", 1, 2, LIF), Population("out", 1, 3, LIF)],
        [Projection(("in",), "twin", same_site(1)), Projection(("in", "twin"), "out", same_site(1), WEIGHT)],
        {"in": [[4, 1]], "twin": [[4, 2]]},
    )
    assert counts["twin"].sops == 5
    assert (counts["out"].sops, counts["out"].macs) == (8 * 3 + 3 * 1, 0)


def test_graded_values_are_summed_before_they_are_multiplied():
    counts = counted(
        Input("in", 1, 2, bits=8),
        [Population("copy", 1, 2, Relay()), Population("out", 1, 3, LIF)],
        [Projection(("in",), "copy", same_site(1)), Projection(("in", "copy"), "out", same_site(1), WEIGHT)],
        {"in": [[4, 1]], "copy": [[2, 5]]},
    )
    assert (counts["copy"].sops, counts["copy"].neuron_updates) == (4 + 1, 0)
    assert (counts["out"].sops, counts["out"].macs) == (2 + 1, 4 * 3 + 5 * 1)


def test_the_dft_is_macs_after_a_channel_product_on_spikes():
    # The real part of a four-point DFT, cos(2 pi k n / 4), has 12 entries that are not zero.
    cosines = np.rint(np.fft.fft(np.eye(4)).real).astype(int)[None]
    counts = counted(
        Input("in", 4, 2),
        [Population("real", 4, 3, Relay())],
        [Projection(("in",), "real", taps_of(cosines), WEIGHT, gains=cosines[cosines != 0])],
        {"in": [[1, 0], [2, 0], [0, 3], [1, 1]]},
    )
    assert (counts.sops, counts.macs) == (4 * 3 + 4 * 1, 12 * 3 * 5)
    assert counts.dense_ops == 4 * 6 * 5 + 12 * 3 * 5


def test_sigma_delta_events_are_macs():
    counts = counted(
        Input("in", 1, 2, bits=8),
        [Population("delta", 1, 2, SigmaDelta(1, "delta")), Population("out", 1, 3, SigmaDelta(1))],
        [Projection(("in",), "delta", same_site(1)), Projection(("delta",), "out", same_site(1), WEIGHT)],
        {"delta": [[2, 1]]},
    )
    assert (counts["out"].sops, counts["out"].macs) == (0, 2 * 3 + 1)


@pytest.mark.parametrize(("neuron", "sops", "macs"), [(LIF, 7 + 12 * 3, 0), (Relay(), 0, 7 + 12 * 3)])
def test_attention(neuron, sops, macs):
    nodes = [Population(name, 6, 4, neuron) for name in "qkv"]
    nodes += [Attention("product", 6, 4, "q", "k", "v", heads=2, groups=2), Population("out", 6, 4, LIF)]
    spikes = {"v": np.arange(24).reshape(6, 4) % 2}
    onward = Projection(("product",), "out", same_site(6))
    counts = counted(Input("in", 1, 1), nodes, [onward], spikes, coincidences={"product": 7})
    assert (counts["product"].sops, counts["product"].macs) == (sops, macs)
    assert counts["out"].sops == 24 * 5


def test_a_clip_map_is_applied_once_a_run_at_each_site():
    haar = np.array([[[1, 1], [1, 1]], [[1, -1], [0, 0]]]).reshape(2, 2, 1, 2, 1)
    nodes = [ClipMap("bands", 6, 1, "in", haar), Population("out", 6, 1, LIF)]
    counts = counted(Input("in", 3, 1), nodes, [], {"in": [[8], [0], [2]]}, passes=4, steps=2, clips=2)
    assert (counts["bands"].macs, counts["bands"].dense_ops) == (10 * 3 / 2, 8 * 3 * 2)


@pytest.mark.parametrize(("neuron", "states"), [(LIF, 1), (READOUT, 0), (Cuba(1, 4095, 5), 2)])
def test_only_a_partial_decay_is_a_multiplication(neuron, states):
    counts = counted(Input("in", 1, 1), [Population("out", 1, 3, neuron)], [], {}, passes=6, clips=3)
    assert (counts.neuron_updates, counts["out"].decays) == (30, 30 * states)


@pytest.mark.parametrize(
    ("neuron", "steps", "states"),
    [
        (LIF, 5, 1),
        (READOUT, 5, 1),
        (READOUT, 1, 0),
        (Cuba(9, 9, 5), 5, 2),
        (Cuba(4096, 4096, 5), 5, 0),
        (Relay(), 5, 0),
    ],
)
def test_only_what_lasts_into_another_step_is_a_state(neuron, steps, states):
    counts = counted(Input("in", 1, 1), [Population("out", 1, 3, neuron)], [], {}, steps=steps)
    assert counts["out"].states_per_neuron == states


@pytest.mark.parametrize(("neuron", "second_pj"), [(LIF, 0.3 * 30 * 0.9), (Relay(), 30 * 4.6)])
def test_the_papers_formula(neuron, second_pj):
    counts = counted(
        Input("in", 1, 4, bits=8),
        [Population("encoder", 1, 2, neuron), Population("out", 1, 3, READOUT)],
        [
            Projection(("in",), "encoder", same_site(1), np.ones((1, 2, 4), int)),
            Projection(("encoder",), "out", same_site(1), WEIGHT),
        ],
        {"encoder": [[1, 2]]},
    )
    assert paper_energy_uj(counts) == pytest.approx((40 * 4.6 + second_pj) * 1e-6)

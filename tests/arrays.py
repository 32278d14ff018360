"""Arrays without a skeleton, and small graphs for them."""

import numpy as np

import lava_sgn as sgn


def bursts(clips=90, seed=0, spikes=False, lengths=(16, 28)):
    """Three classes of six channels. The class says which pair of channels is active in the second half."""
    rng, labels = np.random.default_rng(seed), np.arange(clips) % 3
    arrays = []
    for label in labels:
        level = np.zeros((rng.integers(*lengths), 6))
        level[len(level) // 2 :, 2 * label : 2 * label + 2] = 1
        noise = rng.standard_normal(level.shape)
        arrays.append(rng.random(level.shape) < 0.05 + 0.7 * level if spikes else 50 + 9 * level + 3 * noise)
    return arrays, labels


def two_branches(outputs=3, channels=6):
    graph = sgn.Graph(channels=channels)
    fast = graph.add("fast", sgn.Block(24, graph.input, delays=4))
    slow = graph.add("slow", sgn.Block(20, graph.input, recurrent=True, current_leak=0.5))
    graph.add("readout", sgn.Readout(outputs, graph.add("both", sgn.Block(16, fast, slow))))
    return graph


SMALL_SEQUENCE = {"sequence.body": [24], "sequence.delay_steps": 4, "optimiser.batch": 12}

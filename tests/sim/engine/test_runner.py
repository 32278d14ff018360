import gc
import os
import platform
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest

from netx_export.errors import InputError
from netx_export.nodes import Attention, ClipMap, Input, Projection, Relay, same_site
from sim.engine.packing import break_even_rate
from sim.engine.plan import make_plan
from sim.engine.workspace import Program, Workspace
from sim.simulate import simulate
from tests import reference
from tests.random_networks import Builder, random_inputs, random_network

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def network():
    return random_network(11)


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("threads", [1, 3])
def test_a_clip_does_not_depend_on_threads_chunks_or_earlier_calls(network, threads, monkeypatch):
    inputs, finished = random_inputs(network, passes=101), []
    simulate(network, inputs[::-1][:2])
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
    reference.assert_same(
        simulate(network, inputs, record=True, advance=finished.append), reference.run(network, inputs)
    )
    assert sum(finished) == 101 and len(finished) > 1


def test_callers_may_share_a_network(network):
    batches = [random_inputs(network, passes=20, seed=seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda inputs: simulate(network, inputs, record=True), batches))
    for result, inputs in zip(results, batches, strict=True):
        reference.assert_same(result, reference.run(network, inputs))


def test_an_interrupted_run_leaves_nothing_behind(network):
    def interrupt(_):
        raise KeyboardInterrupt

    inputs = random_inputs(network, passes=70)
    with pytest.raises(KeyboardInterrupt):
        simulate(network, inputs, record=True, advance=interrupt)
    reference.assert_same(simulate(network, inputs[:3], record=True), reference.run(network, inputs[:3]))


def test_only_the_voltages_grow_with_the_clips(network):
    def peak_bytes(passes):
        inputs = random_inputs(network, passes)
        tracemalloc.start()
        voltages = simulate(network, inputs).voltages
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - voltages.nbytes

    peak_bytes(100)
    assert peak_bytes(3000) < peak_bytes(100) + 300_000


def test_a_network_that_was_run_can_be_freed():
    network = random_network(0, features=())
    simulate(network, random_inputs(network))
    alive = weakref.ref(network)
    del network
    gc.collect()
    assert alive() is None


def test_sparse_spikes_are_taken_as_events_and_dense_ones_are_multiplied():
    source = Input("x", 4, 256)
    grow = Builder(0, source, steps=4)
    grow.add("y", 4, 64, Relay(), [grow.synapses([source], "y", 4, 64, "site")])
    workspace = Workspace(Program(make_plan(grow.network(), 4)))
    for rate in (0.01, 1.0, 0.01):
        workspace.run(grow.rng.random((1, 4, 4, 256)) < rate, {})
        # Without AVX-512, events always win on this layer.
        assert workspace._ops["use_events"].any() == (rate < 1 or break_even_rate(64, 256, 1) > 1)


@pytest.mark.parametrize(("name", "features"), [("generic", ""), ("haswell", "+avx2")])
def test_other_processors(name, features):
    if features and platform.machine() not in ("x86_64", "AMD64"):
        pytest.skip("AVX2 code cannot run here")
    exactness = Path(__file__).with_name("test_exactness.py")
    python("-m", "pytest", "-qx", exactness, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)


def test_a_second_process_compiles_nothing_and_imports_no_torch(network):
    simulate(network, random_inputs(network))
    python(
        "-c",
        """
import sys
from sim.engine.kernels.interpreter import interpret
from sim.simulate import simulate
from tests.random_networks import random_inputs, random_network

network = random_network(0, features=())
simulate(network, random_inputs(network))
assert interpret.stats.cache_hits and not interpret.stats.cache_misses
assert "torch" not in sys.modules
""",
    )


def test_what_the_engine_cannot_run_is_refused_by_name():
    def refused(grow, message):
        with pytest.raises(InputError, match=message):
            simulate(grow.network(), random_inputs(grow.network()))

    source, one = Input("x", 1, 1, bits=8), np.ones((1, 1, 1), int)
    grow = Builder(0, source, steps=1)
    grow.add("y", 1, 1, Relay(), [Projection(("x",), "y", same_site(1), one << 15)])
    refused(grow, '"y" has weights or gains from 0 to 32768')

    grow = Builder(0, source, steps=1)
    grow.nodes.append(Attention("product", 1, 1, "x", "x", "x", heads=1))
    grow.add("y", 1, 1, Relay(), [Projection(("product",), "y", same_site(1))])
    refused(grow, '"product" attends to "x", which is graded')

    grow = Builder(0, source, steps=1)
    grow.add("y", 1, 1, Relay(), [Projection(("z",), "y", same_site(1), one, delay_steps=one)])
    grow.nodes.append(ClipMap("bands", 1, 1, "y", one[None, None]))
    grow.add("z", 1, 1, Relay(), [Projection(("bands",), "z", same_site(1))])
    refused(grow, '"bands" needs a whole clip')

    grow = Builder(0, Input("x", 1, 2**15), steps=1)
    grow.add("y", 2, 2**15, Relay(), [Projection(("x",), "y", same_site(1))])
    refused(grow, '"y" would take 1,073,741,824 weights')

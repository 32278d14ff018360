"""`import lava_sgn`, and what a call leaves behind in its caller's process."""

import inspect
import json
import os
import pickle
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import lava_sgn
from tests.models import SMALL_EDGE, command

ROOT = Path(lava_sgn.__file__).parents[1]


def python(code, *arguments, **options):
    line = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, timeout=300, **options)


def test_editors_and_the_interpreter_know_the_same_names():
    typed = re.findall(
        r"^    from (\S+) import (\w+) as \2$", Path(lava_sgn.__file__).read_text(), re.MULTILINE
    )
    assert sorted(name for _, name in typed) == lava_sgn.__all__
    for module, name in typed:
        assert getattr(lava_sgn, name) is getattr(sys.modules[module], name)


def test_every_function_and_method_has_a_signature():
    public = [getattr(lava_sgn, name) for name in lava_sgn.__all__]
    methods = [method for kind in filter(inspect.isclass, public) for _, method in inspect.getmembers(kind)]
    signatures = {f: inspect.signature(f) for f in filter(inspect.isfunction, public + methods)}
    assert "loss" in signatures[lava_sgn.train].parameters


def test_a_result_has_attributes_and_is_its_json(actions, edge_run):
    score = lava_sgn.evaluate(edge_run, actions)
    assert score.by_class["wave"].recall == score["by_class"]["wave"]["recall"]
    assert json.loads(json.dumps(score)) == score == pickle.loads(pickle.dumps(score))
    with pytest.raises(AttributeError, match=r"no rank1\. It has: clips, accuracy"):
        _ = score.rank1


def test_a_sim_py_beside_the_script_is_named(tmp_path):
    (tmp_path / "sim.py").write_text("")
    done = python("import lava_sgn", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert "sim.py hides" in done.stderr and "Rename it" in done.stderr


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_calls_leave_the_random_state_alone_and_need_no_gradients(actions, edge_run, tmp_path, mode):
    def states():
        of_numpy = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((random.getstate(), of_numpy, torch.get_rng_state().tolist()))

    before = states()
    with mode():
        run = lava_sgn.train(actions, tmp_path / "run", epochs=2, settings=SMALL_EDGE)
        lava_sgn.explain(
            lava_sgn.export(run, tmp_path / "model.net"), next(actions.glob("*/*.npy")), tmp_path
        )
        assert not torch.is_grad_enabled()
    assert states() == before
    again = lava_sgn.train(actions, tmp_path / "again", epochs=2, settings=SMALL_EDGE)
    np.testing.assert_array_equal(lava_sgn.outputs(run, actions), lava_sgn.outputs(again, actions))


POOL = """
import multiprocessing, sys
import lava_sgn

def train(seed):
    return lava_sgn.train(sys.argv[1], f"{sys.argv[2]}/{seed}", epochs=1, seed=seed).clips

train(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(train, [1]).get(200))
"""


def test_a_pool_works_after_training_and_so_does_a_slurm_job(actions, tmp_path):
    slurm = {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "mine", "SLURM_PROCID": "2"}
    threads = {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    done = python(POOL, actions, tmp_path, env=os.environ | slurm | threads)
    assert done.stdout == "[18]\n", done.stderr


def test_a_gpu_that_fails_its_check_is_not_used(actions, tmp_path, monkeypatch, capsys):
    from lava_sgn.training import devices

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "find_gpu_problem", lambda device: "its results differ")
    assert not devices._chooses_gpu("auto")
    assert "on the CPU, since the GPU cannot be used: its results differ." in capsys.readouterr().err
    monkeypatch.undo()
    if not torch.cuda.is_available():
        done = command("demo", actions, "--out", tmp_path / "demo", "--device", "cuda")
        assert done.returncode == 2 and "GPU cannot be used" in done.stderr


@pytest.mark.parametrize("call", [lava_sgn.profile, lava_sgn.evaluate, lava_sgn.predict])
def test_a_torch_module_in_place_of_a_model_is_told_what_to_do(call):
    with pytest.raises(lava_sgn.InputError, match=r"is a Linear, .* as NIR"):
        call(torch.nn.Linear(2, 2), np.zeros((1, 2, 3)))

"""Two CPU processes over loopback, started by torchrun, against one."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from lava_sgn.config import resolve
from lava_sgn.training import devices
from lava_sgn.training.step import Step
from tests.models import SMALL_EDGE, primed

SETTINGS = SMALL_EDGE | {"precision": "fp32", "edge.dropout": 0, "preprocess.steps": 5}


class Squares:
    fixed_shapes = False

    def loss(self, outputs):
        return outputs.square().mean()


def one_step():
    config = resolve(SETTINGS)
    fabric, (graph, inputs) = devices.start(config, "cpu"), primed(SETTINGS, clips=8)
    share = inputs.flip(1).chunk(fabric.world_size)[fabric.global_rank]
    Step(fabric, graph, Squares(), config.optimiser)((share.numpy(),), 0.5)
    devices.wait_for_all(fabric)
    gradients = {
        name: parameter.grad for name, parameter in graph.named_parameters() if parameter.requires_grad
    }
    return gradients | {name: buffer for name, buffer in graph.named_buffers() if name.endswith("running")}


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    root = Path(__file__).parents[3]
    done = subprocess.run(
        [sys.executable, *launch, "-m", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=root,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_step_has_one_process_s_gradients_and_statistics(tmp_path):
    torchrun("tests.lava_sgn.training.test_distributed", tmp_path)
    alone = one_step()
    for rank in range(2):
        for name, shared in load_file(tmp_path / str(rank)).items():
            assert shared.any()
            torch.testing.assert_close(
                shared, alone[name], rtol=0, atol=1e-3 * shared.abs().max().item(), msg=name
            )


def test_the_command_writes_one_run_and_one_result(actions, tmp_path):
    settings = [f"--set={key}={value}" for key, value in SMALL_EDGE.items()]
    printed = torchrun(
        "lava_sgn", "train", actions, "--out", tmp_path, "--epochs=15", "--device=cpu", "--json", *settings
    )
    assert json.loads(printed)["accuracy"] > 0.5
    assert json.loads((tmp_path / "card.json").read_text())["device"] == "2 x CPU"


def test_an_energy_budget_is_kept_by_several_processes(actions, tmp_path):
    settings = ["--set=edge.encoder=4", "--set=edge.body=[16]", "--set=preprocess.steps=2"]
    line = [
        "train",
        actions,
        "--out",
        tmp_path,
        "--epochs=2",
        "--device=cpu",
        "--energy-budget=0.1",
        "--json",
    ]
    assert 0 < json.loads(torchrun("lava_sgn", *line, *settings))["energy_uj"]["45nm"] < 0.1
    assert not list(tmp_path.glob(".*"))


if __name__ == "__main__":
    result = one_step()
    save_file(
        {name: tensor.clone() for name, tensor in result.items()},
        Path(sys.argv[1], str(torch.distributed.get_rank())),
    )

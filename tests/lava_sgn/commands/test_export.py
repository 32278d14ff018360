"""NIR through the commands. tests/lava_sgn/deploy has the C."""

import json

import nir
import numpy as np
import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn.cli.app import app
from netx_export.errors import InputError
from tests.c_tools import needs_compiler


def command(*arguments):
    done = CliRunner().invoke(app, [str(argument) for argument in arguments])
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture
def foreign(tmp_path):
    """A NIR file from another tool, with a step of 1 ms, and real inputs for it."""
    rng = np.random.default_rng(0)

    def neurons(*shape):
        return nir.LIF(*(np.full(shape, value) for value in (4e-3, 4.0, 0.0, 1.0)))

    graph = nir.NIRGraph.from_list(
        nir.Conv2d((4, 6), rng.normal(0, 0.4, (3, 2, 3, 3)), 1, 1, 1, 1, np.zeros(3)),
        neurons(3, 4, 6),
        nir.Flatten(np.array([3, 4, 6]), 0),
        nir.Linear(rng.normal(0.03, 0.2, (5, 72))),
        neurons(5),
    )
    nir.write(tmp_path / "theirs.nir", graph)
    np.save(tmp_path / "inputs.npy", rng.normal(size=(6, 2, 4, 6, 9)))
    return tmp_path / "theirs.nir", tmp_path / "inputs.npy"


def test_our_nir_file_is_a_model_like_the_run(edge_run, actions, tmp_path):
    assert json.loads(command("export", edge_run, "--out", tmp_path / "a.nir", "--json"))["format"] == "nir"
    assert lava_sgn.evaluate(tmp_path / "a.nir", actions) == lava_sgn.evaluate(edge_run, actions)
    lava_sgn.export(edge_run, tmp_path / "direct.net")
    assert lava_sgn.export(tmp_path / "a.nir", tmp_path / "back.net").format == "netx"
    spikes = [lava_sgn.simulate(tmp_path / name, actions).layers for name in ("direct.net", "back.net")]
    assert spikes[0] == spikes[1]


def test_a_foreign_nir_file_is_simulated_priced_and_exported(foreign, tmp_path):
    model, inputs = foreign
    result = json.loads(command("simulate", model, inputs, "--dt", 0.001, "--json"))
    drift = result["quantisation"]
    assert (drift["dt_s"], drift["clips"]) == (0.001, 6)
    assert [row["spikes"] for row in drift["layers"]] == [row["spikes"] for row in result["layers"]]
    assert all(row["differing"] < 0.3 * row["nir_spikes"] for row in drift["layers"])

    out = tmp_path / "a.net"
    said = command("export", model, "--out", out, "--inputs", inputs, "--dt", 0.001)
    assert f"{drift['layers'][0]['nir_spikes']:,}" in said and "the unquantised network" in said
    assert lava_sgn.simulate(out, inputs).layers == result["layers"]
    with pytest.raises(InputError, match="was quantised for up to"):
        lava_sgn.simulate(out, 2 * np.load(inputs))

    costs = lava_sgn.profile(model, inputs)
    assert costs.energy_uj["loihi"] > 0 and costs["quantisation"]["dt_s"] == 1e-4


@needs_compiler
def test_a_foreign_nir_file_is_verified_in_lava_and_c(foreign):
    result = json.loads(command("verify", *foreign, "--dt", 0.001, "--c", "--json"))
    assert result["backends"] == ["engine", "c", "lava"]
    assert result["passed"] and result["spikes_compared"] > 100 and "quantisation" in result


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.h5", {}, r"\.net or \.nir file"),
        ("a.net", {"format": "nir"}, r"not the name of a \.nir"),
        ("a", {"format": "onnx"}, "netx, nir or c"),
        ("theirs.nir", {}, "also an input"),
        ("a.net", {"dt": -1}, "positive --dt"),
        ("inputs.npy", {"format": "c"}, "is a file"),
    ],
)
def test_bad_requests_are_refused(name, options, message, foreign, tmp_path):
    with pytest.raises(InputError, match=message):
        lava_sgn.export(foreign[0], tmp_path / name, **options)
    assert sorted(tmp_path.iterdir()) == sorted(foreign)


def test_options_for_foreign_files_are_refused_for_ours(edge_run, foreign, tmp_path):
    for options in ({"dt": 0.001}, {"inputs": foreign[1]}):
        with pytest.raises(InputError, match="from other tools"):
            lava_sgn.export(edge_run, tmp_path / "a.net", **options)

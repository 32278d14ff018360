"""demo, ablate and explain."""

import json
from pathlib import Path

import matplotlib.image
import pytest

import lava_sgn
from lava_sgn.config import PRESETS, read_settings, resolve
from tests.models import SMALL_SGN, command
from tests.pages import Page


def test_the_demo_goes_the_whole_way(tmp_path):
    done = command("demo", "--json", "--epochs", 8, cwd=tmp_path)
    result = json.loads(done.stdout)
    assert "synthetic" in done.stderr
    assert result["accuracy"] > 0.8
    assert result["spikes_compared"] > 10_000
    assert result["spikes_differing"] == 0
    assert next(iter(result)) == "verdict" and result["verdict"] in Page(tmp_path / result["report"]).text
    assert result["rival"]["model"] == "one-pass" and result["rival"]["accuracy_8_bit"] > 0.7
    assert ["", "edge.net", "float", "one-pass"] in Page(tmp_path / result["report"]).rows
    assert result["live"]["f1"] > 0.4 and 0 < result["live"]["power_uw"]["45nm"] < 20
    with pytest.raises(lava_sgn.InputError, match="not empty"):
        lava_sgn.demo(out=tmp_path)


def test_ablate_goes_on_where_it_stopped(actions, tmp_path):
    options = {"table": 4, "out": tmp_path, "epochs": 1, "settings": SMALL_SGN | {"signal.channels": [8]}}
    lava_sgn.ablate(actions, rows=[2], **options)
    trained = (tmp_path / "row-2/weights.safetensors").stat().st_mtime_ns
    rows = lava_sgn.ablate(actions, **options)["rows"]
    assert (tmp_path / "row-2/weights.safetensors").stat().st_mtime_ns == trained
    assert rows[0]["parameters"] < rows[1]["parameters"] < rows[2]["parameters"] == rows[4]["parameters"]
    assert f"| k = 16, J = 3 | {rows[5]['parameters']:,} |" in (tmp_path / "table.md").read_text()
    with pytest.raises(lava_sgn.InputError, match="--table 5"):
        lava_sgn.ablate(actions, table=9)


def test_ablate_gives_the_mean_of_seeds_and_each_of_them(actions, tmp_path):
    settings = SMALL_SGN | {"signal.channels": [8]}
    result = lava_sgn.ablate(actions, table=2, rows=[4], seeds=2, out=tmp_path, epochs=1, settings=settings)
    first, second = (100 * lava_sgn.evaluate(tmp_path / f"row-4/seed-{n}", actions).accuracy for n in (0, 1))
    assert (
        f"| 1 | {(first + second) / 2:.1f} % ({first:.1f}, {second:.1f}) |" in Path(result.table).read_text()
    )


def test_explain_draws_what_the_model_has(actions, sgn_run, edge_run, tmp_path):
    clip = next(actions.glob("wave/*.npy"))
    lava_sgn.export(edge_run, tmp_path / "edge.net")
    for model, numbers in ((sgn_run, [5, 6, 7, 8, 9, 10]), (tmp_path / "edge.net", [5, 7])):
        figures = lava_sgn.explain(model, clip, tmp_path / "figures")["figures"]
        assert [int(Path(figure).name.split("-")[0]) for figure in figures] == numbers
        assert all(matplotlib.image.imread(figure).std() > 0.02 for figure in figures)


@pytest.mark.parametrize("preset", [file.stem for file in sorted(PRESETS.glob("paper-*.toml"))])
def test_the_paper_s_recipes(preset):
    config = resolve(read_settings(preset))
    assert (config.preprocess.frames, config.preprocess.normalisation, config.optimiser.kind) == (
        16,
        "minmax",
        "sgd",
    )
    assert round(config.epochs * config.optimiser.warm_up) == 5
    assert round(config.epochs * config.optimiser.drops[0]) == (50 if "ucla" in preset else 110)

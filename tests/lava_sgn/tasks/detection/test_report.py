"""What `profile` shows of a live model."""

import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn.cli.app import app
from tests.pages import Page


def test_power_is_shown_idle_and_active(live_net, recordings, tmp_path):
    result = lava_sgn.profile(live_net, recordings, html=tmp_path / "page.html")
    page, printed = (
        Page(tmp_path / "page.html"),
        CliRunner().invoke(app, ["profile", live_net, str(recordings)]).stdout,
    )
    assert result.f1 == lava_sgn.evaluate(live_net, recordings).f1 and f"F1 {result.f1:.2f}" in printed
    assert result.clips == 2 and "on 2 recordings" in printed
    expected = [result[key]["45nm-memory"] for key in ("power_uw", "idle_power_uw", "active_power_uw")]
    (on_page,) = (row[1:] for row in page.rows if row[0] == "45 nm, FP32, with memory")
    in_terminal = [line.split()[1:] for line in printed.splitlines() if line.startswith("45nm-memory")][-1]
    assert on_page == in_terminal and list(map(float, on_page)) == pytest.approx(expected, rel=0.01)
    # The energy of a recording and the power are counted apart.
    assert {name: uj / result["seconds"] for name, uj in result.energy_uj.items()} == pytest.approx(
        result.power_uw
    )


def test_the_rival_runs_at_every_step_and_is_compared_by_power(live_net, recordings, small_live, tmp_path):
    alone = lava_sgn.profile(live_net, recordings)
    assert "--model live --config one-pass" in alone.rival["command"]
    relu = lava_sgn.train(recordings, tmp_path / "relu", config="one-pass", epochs=3, settings=small_live)
    clip_model = lava_sgn.train(recordings, tmp_path / "clips", model="edge", config="one-pass", epochs=1)
    result = lava_sgn.profile(live_net, recordings, reference=[clip_model, relu], html=tmp_path / "page.html")
    assert (result.rival["model"], result.rival["f1"]) == ("relu", relu.f1)
    assert result.rival["power_uw"] == pytest.approx(lava_sgn.profile(relu, recordings).power_uw)
    assert result.rival["power_uw"] == pytest.approx(alone.rival["power_uw"], rel=0.2)
    assert f"F1 is {result.f1:.2f} with spikes, and {relu.f1:.2f} without." in result.verdict
    assert "energies do not compare" in Page(tmp_path / "page.html").text

"""The docs against the product."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

import lava_sgn
from lava_sgn.cli.app import app
from lava_sgn.config import merged, own_settings, parse_assignments, resolve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
JOBS = (ROOT / "docs/tutorial.md").read_text().split("\n## ")[1:]


def blocks(text):
    return re.findall(r"^```(python|sh)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run(language, code, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    line = [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
    done = subprocess.run(
        line, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize(
    ("job", "ends_with"),
    list(zip(JOBS, ["wave", "loihi", "energy, loihi", "person"], strict=True)),
    ids=["poses", "netx", "snntorch", "walks"],
)
def test_the_tutorial(job, ends_with, tmp_path):
    if "snntorch" in job and not find_spec("snntorch"):
        pytest.skip("snnTorch is not installed")
    printed = [run(language, code, tmp_path) for language, code in blocks(job)]
    assert ends_with in printed[-1].lower()


def test_the_tutorial_of_a_live_model(tmp_path):
    tutorial = (ROOT / "docs/live.md").read_text().split("\n## ")[1]
    *_, piped, monitored = (run(language, code, tmp_path) for language, code in blocks(tutorial))
    announced = re.findall(r"since [\d.]+ s: (\w+)", piped)
    assert len(announced) >= 8 and announced == re.findall(r"started to (\w+)", monitored)
    assert (tmp_path / "timeline.png").exists()


@pytest.mark.parametrize("page", ["docs/python.md", "tests/fixtures/v1/programs.md"])
def test_the_python_page_and_that_of_the_first_release(page, tmp_path):
    code = "\n".join(code for _, code in blocks((ROOT / page).read_text()))
    assert len(run("python", code, tmp_path).split()) == 4


def test_the_page_on_your_own_network(tmp_path):
    codes = [code for _, code in blocks((ROOT / "docs/own-network.md").read_text())]
    accuracy, differing, energy_uj, error = map(float, run("python", "\n".join(codes), tmp_path).split())
    assert accuracy > 0.8 and differing == 0 and energy_uj > 0 and error < 0.45  # guessing 0 gives 0.67
    assert len(codes[0].splitlines()) < 30


def test_the_python_page_names_the_whole_api():
    assert set(lava_sgn.__all__) <= set(re.findall(r"\w+", (ROOT / "docs/python.md").read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_flags_exist(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(
        r"(?:^|`|\| |/)lava-sgn ([a-z][a-z-]+)([^`\n#]*)", page.read_text(), re.MULTILINE
    ):
        if name in commands or "--" in rest:
            flags = {flag for parameter in commands[name].params for flag in parameter.opts}
            assert set(re.findall(r"--[a-z-]+", rest)) <= flags, f"{name}{rest}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_table_of_settings_has_every_key_and_its_default():
    rows = re.findall(
        r"^\| `([a-z_.]+)` \| `(.*?)` \|", (ROOT / "docs/training.md").read_text(), re.MULTILINE
    )
    documented, defaults = merged([parse_assignments(map("=".join, rows))]), own_settings(resolve())
    defaults["signal"] = own_settings(resolve({"model": "signal-sgn"}))["signal"]
    for measured in ("scales", "landmarks"):
        del defaults["preprocess"][measured]
    for measured in ("shown", "fps", "means", "scales"):
        del defaults["preprocess"]["cues"][measured]
    for section in ("preprocess", "augment", "loss", "optimiser", "neuron", "edge", "signal"):
        assert documented[section] == defaults[section]


def test_the_table_of_a_live_models_settings():
    rows = re.findall(
        r"^\| `(live\.[a-z_]+)` \| `(.*?)` \|", (ROOT / "docs/live.md").read_text(), re.MULTILINE
    )
    documented = merged([parse_assignments(map("=".join, rows))])
    assert documented["live"] == own_settings(resolve({"model": "live"}))["live"]

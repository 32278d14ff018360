"""What users stored with format version 1 still opens, and gives the same answers. Never make these again."""

import json
from pathlib import Path

import pytest

import lava_sgn
from lava_sgn.stored import open_model

STORED = Path(__file__).with_name("fixtures") / "v1"
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize(
    ("model", "architecture"), [("run", "edge"), ("chain.net", "edge"), ("graph.net", "signal-sgn")]
)
def test_a_model(model, architecture):
    (prediction,) = lava_sgn.predict(STORED / model, STORED / "wave.npy")["predictions"]
    assert prediction["scores"] == pytest.approx(ANSWERS[model], abs=1e-9)
    assert open_model(STORED / model).config.model == architecture


def test_a_gallery():
    found = lava_sgn.identify(
        STORED / "gait.net", [STORED / "walk.npy"], gallery=STORED / "people.gallery", threshold=2
    )
    assert {key: found["matches"][0][key] for key in ("person", "distance")} == pytest.approx(
        ANSWERS["people.gallery"]
    )

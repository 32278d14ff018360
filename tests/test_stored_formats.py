"""What was stored with each format version still opens, with the same answers. Never make these again."""

import json
from pathlib import Path

import pytest

import lava_sgn
from lava_sgn.stored import open_model

STORED = Path(__file__).with_name("fixtures") / "v1"
ANSWERS = json.loads((STORED / "answers.json").read_text())
STORED_2 = STORED.with_name("v2")
ANSWERS_2 = json.loads((STORED_2 / "answers.json").read_text())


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


@pytest.mark.parametrize(
    ("model", "clip"), [("run", "v1/wave.npy"), ("chain.net", "v1/wave.npy"), ("own.net", "v2/signal.npy")]
)
def test_a_model_of_version_2(model, clip):
    """`own.net` is a user's graph for arrays, with delays, recurrence and a lasting current."""
    (prediction,) = lava_sgn.predict(STORED_2 / model, STORED.parent / clip).predictions
    assert prediction.label == ANSWERS_2[model]["label"]
    assert prediction.scores == pytest.approx(ANSWERS_2[model]["scores"], abs=1e-9)
    assert open_model(STORED_2 / model).card.format_version == 2


def test_a_live_model_of_version_2():
    found = lava_sgn.predict(STORED_2 / "live.net", STORED_2 / "recording.npy").predictions
    for prediction, answer in zip(found, ANSWERS_2["live.net"], strict=True):
        assert {key: prediction[key] for key in answer} == pytest.approx(answer, abs=1e-9)

from pathlib import Path

import numpy as np
import pytest

import lava_sgn
from lava_sgn.tasks.evidence import measure_evidence
from tests.pose_files import real_data

ROOT = Path(__file__).parents[3]


def test_a_joint_that_does_not_move_is_no_evidence():
    model = lava_sgn.open_model(ROOT / "tests/fixtures/v1/chain.net")
    (inputs,) = lava_sgn.encode(model, ROOT / "tests/fixtures/v1/wave.npy")
    inputs[:, 1::2] = inputs[0, 1::2]
    evidence = measure_evidence(model, inputs, int(model.outputs(inputs[None]).argmax()))
    assert evidence[:, ::2].any() and not evidence[:, 1::2].any()


def test_hiding_the_marked_joints_hurts_more_than_hiding_others():
    """The joints are held still in the poses, and not in the inputs that the map was made from."""
    model = lava_sgn.open_model(ROOT / "zoo/nw-ucla-signal-sgn.net")
    clips, rng, falls = model.test_clips(real_data("nw-ucla")), np.random.default_rng(0), []
    for poses in (clips.tracks(index)[0] for index in rng.permutation(len(clips))[:40]):
        label = lava_sgn.outputs(model, poses).argmax()
        ranking = np.argsort(
            -measure_evidence(model, lava_sgn.encode(model, [poses])[0], label).sum(0), kind="stable"
        )
        centre, variants = poses.mean(1, keepdims=True), [poses, poses.copy(), poses.copy()]
        for variant, joints in zip(
            variants[1:], (ranking[:4], rng.permutation(ranking[4:])[:4]), strict=True
        ):
            variant[:, joints] = (poses - centre)[:, joints].mean(0) + centre
        logits = lava_sgn.outputs(model, variants)
        leads = logits[:, label] - logits.mean(1)
        falls.append(leads[0] - leads[1:])
    assert np.mean(falls, 0) == pytest.approx([0.72, 0.18], abs=0.15)

import numpy as np

import lava_sgn
from lava_sgn.tasks.evidence import measure_evidence


def test_hiding_the_marked_joints_hurts_more_than_hiding_others(actions, edge_run):
    """The joints are hidden in the poses, and not in the inputs that the map was made from."""
    model, rng, falls = lava_sgn.open_model(edge_run), np.random.default_rng(0), []
    clips = model.test_clips(actions)
    for poses in (clips.tracks(index)[0] for index in range(len(clips))):
        label = lava_sgn.outputs(model, poses).argmax()
        ranking = np.argsort(-measure_evidence(model, lava_sgn.encode(model, [poses])[0], label).sum(0))
        centre, variants = poses.mean(1, keepdims=True), [poses, poses.copy(), poses.copy()]
        for variant, joints in zip(
            variants[1:], (ranking[:3], rng.permutation(ranking[3:])[:3]), strict=True
        ):
            variant[:, joints] = (poses - centre)[:, joints].mean(0) + centre
        logits = lava_sgn.outputs(model, variants)
        leads = logits[:, label] - logits.mean(1)
        falls.append(leads[0] - leads[1:])
    marked, others = np.mean(falls, 0)
    assert marked > 1.5 * abs(others)

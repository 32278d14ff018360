"""Stored models, for tests that need particular answers. `python -m tests.trained` trains them again.

Training rounds differently on each processor, so it gives another model on each. Integer inference does not.
"""

import tempfile
from pathlib import Path

import lava_sgn
from lava_sgn.data.synthetic import write_actions, write_recordings, write_walks

FOLDER = Path(__file__).with_name("fixtures") / "trained"
ACTIONS_NET, GAIT_NET, LIVE_NET = (FOLDER / f"{name}.net" for name in ("actions", "gait", "live"))
SMALL_GAIT = {"gait.body": [48], "recognition.windows": 3, "gait.scales": 3}
SMALL_LIVE = {
    "live.body": [64],
    "live.lags": [0, 1, 2, 3, 5, 7, 10, 14, 20],
    "live.scene_steps": 40,
    "optimiser.batch": 16,
    "optimiser.sparsity": 0.3,
}


def write_gait_data(folder):
    """People 1 to 8 train, and 9 to 16 have two walks each in the gallery and two as probes."""
    return write_walks(folder, people=16, walks=4, frames=80)


def train_all(folder):
    jobs = (
        (ACTIONS_NET, write_actions(folder / "actions", 30), 40, {"edge.encoder": 32, "edge.body": [128]}),
        (GAIT_NET, write_gait_data(folder / "walks"), 10, SMALL_GAIT),
        (LIVE_NET, write_recordings(folder / "recordings"), 10, SMALL_LIVE),
    )
    for file, data, epochs, settings in jobs:
        run = lava_sgn.train(data, folder / "runs" / file.stem, epochs=epochs, settings=settings)
        file.unlink(missing_ok=True)
        lava_sgn.export(run, file)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        train_all(Path(temporary))

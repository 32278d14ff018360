import pytest

import lava_sgn

SMALL_LIVE = {
    "live.body": [64],
    "live.lags": [0, 1, 2, 3, 5, 7, 10, 14, 20],
    "live.scene_steps": 40,
    "optimiser.batch": 16,
    "optimiser.sparsity": 0.3,
}


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return lava_sgn.write_recordings(tmp_path_factory.mktemp("live") / "recordings")


@pytest.fixture(scope="session")
def small_live():
    return SMALL_LIVE


@pytest.fixture(scope="session")
def live_run(recordings):
    return lava_sgn.train(
        recordings, recordings.with_name("run"), epochs=10, settings=SMALL_LIVE, device="cpu"
    )


@pytest.fixture(scope="session")
def live_net(live_run, recordings):
    return lava_sgn.export(live_run, recordings.with_name("live.net")).file

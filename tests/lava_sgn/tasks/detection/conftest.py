import pytest

import lava_sgn
from tests.trained import LIVE_NET, SMALL_LIVE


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
def live_net():
    return str(LIVE_NET)

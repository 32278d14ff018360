from pathlib import Path

import pytest

import lava_sgn
from tests.trained import SMALL_GAIT, write_gait_data


@pytest.fixture(scope="session")
def walks(tmp_path_factory):
    return write_gait_data(tmp_path_factory.mktemp("walks"))


@pytest.fixture(scope="session")
def edge_run(walks, tmp_path_factory):
    run = tmp_path_factory.mktemp("gait-edge")
    lava_sgn.train(walks, run, epochs=10, settings=SMALL_GAIT, device="cpu")
    return run


@pytest.fixture(scope="session")
def edge_net(edge_run, tmp_path_factory):
    return lava_sgn.export(edge_run, tmp_path_factory.mktemp("net") / "gait.net")["file"]


@pytest.fixture
def gallery(edge_net, walks, tmp_path):
    return Path(lava_sgn.enrol(edge_net, walks, gallery=tmp_path / "people.json").gallery)

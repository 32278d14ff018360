from pathlib import Path

import pytest

import lava_sgn
from lava_sgn.data.synthetic import write_walks


@pytest.fixture(scope="session")
def walks(tmp_path_factory):
    """People 1 to 8 train, and 9 to 16 have two walks each in the gallery and two as probes."""
    return write_walks(tmp_path_factory.mktemp("walks"), people=16, walks=4, frames=80)


@pytest.fixture(scope="session")
def edge_run(walks, tmp_path_factory):
    run = tmp_path_factory.mktemp("gait-edge")
    settings = {"gait.body": [48], "recognition.windows": 3, "gait.scales": 3}
    lava_sgn.train(walks, run, epochs=10, settings=settings, device="cpu")
    return run


@pytest.fixture(scope="session")
def edge_net(edge_run, tmp_path_factory):
    return lava_sgn.export(edge_run, tmp_path_factory.mktemp("net") / "gait.net")["file"]


@pytest.fixture
def gallery(edge_net, walks, tmp_path):
    return Path(lava_sgn.enrol(edge_net, walks, gallery=tmp_path / "people.json").gallery)

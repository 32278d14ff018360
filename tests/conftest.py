import os

import pytest
from hypothesis import HealthCheck, settings

if "PYTEST_XDIST_WORKER" in os.environ:
    # Each worker has a core; threads that wait for one another by spinning would only fight over it.
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# The same examples on every machine, and no limit on time.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_configure():
    """Without a GPU, Triton's kernels run in its interpreter. That must be set before its first import."""
    import torch

    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["LAVA_SGN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def notes_shown():
    from lava_sgn.console import show_progress

    show_progress()


@pytest.fixture(scope="session")
def actions(tmp_path_factory):
    """Six synthetic actions of 15 clips each. Do not change the folder."""
    from lava_sgn.data.synthetic import write_actions

    return write_actions(tmp_path_factory.mktemp("actions") / "actions", 15)


@pytest.fixture(scope="session")
def edge_run(actions, tmp_path_factory):
    import lava_sgn
    from tests.models import SMALL_EDGE

    run = tmp_path_factory.mktemp("edge") / "run"
    lava_sgn.train(actions, run, epochs=30, settings=SMALL_EDGE, device="cpu")
    return run


@pytest.fixture(scope="session")
def sgn_run(actions, tmp_path_factory):
    import lava_sgn
    from tests.models import SMALL_SGN

    run = tmp_path_factory.mktemp("sgn") / "run"
    lava_sgn.train(actions, run, epochs=20, settings=SMALL_SGN, device="cpu")
    return run

import copy
from dataclasses import replace
from pathlib import Path

import pytest

import lava_sgn
from netx_export.files import read, write

V1 = Path(__file__).parents[2] / "fixtures/v1"


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("chain.net", "classes", ["one", "two"]),
        ("chain.net", "score_per_volt", float("inf")),
        ("chain.net", "score_per_volt", -1),
        ("chain.net", "dims", 2),
        ("chain.net", "windows", 0),
        ("chain.net", "test_frames", [1]),
        ("chain.net", "task", "dancing"),
        ("chain.net", "preprocess.steps", 3),
        ("chain.net", "preprocess.scales", [1.0]),
        ("chain.net", "preprocess.scales", [float("nan")] * 3),
        ("gait.net", "windows", 0),
        ("gait.net", "unknown_distance", float("nan")),
        ("gait.net", "preprocess.signals.means", [0.0]),
    ],
)
def test_a_card_is_checked_against_its_network(tmp_path, file, key, value):
    network = read(V1 / file)
    metadata = copy.deepcopy(dict(network.metadata))
    *sections, name = key.split(".")
    table = metadata["card"]
    for section in sections:
        table = table[section]
    table[name] = value
    write(replace(network, metadata=metadata), tmp_path / file)
    with pytest.raises(lava_sgn.InputError, match=r"damaged description|unknown"):
        lava_sgn.outputs(tmp_path / file, V1 / ("walk.npy" if file == "gait.net" else "wave.npy"))

import shutil

import numpy as np

import lava_sgn
from lava_sgn.data.handedness import handed_classes
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from tests.models import SMALL_EDGE


def test_a_mirror_does_not_merge_left_and_right(actions, tmp_path):
    data = shutil.copytree(actions, tmp_path / "data")
    layout, other = get_layout(data / "layout.toml"), data / "wave with the other hand"
    swap = dict(layout.mirror) | {right: left for left, right in layout.mirror}
    order = layout.indices(tuple(swap.get(joint, joint) for joint in layout.joints))
    other.mkdir()
    for file in data.glob("wave/*.npy"):
        np.save(other / file.name, np.load(file)[:, order] * [-1, 1, 1])
    handed = handed_classes(load(data))
    assert {"wave", other.name} <= handed
    assert not handed & {"clap", "squat", "walk"}
    lava_sgn.train(data, tmp_path / "run", epochs=30, settings=SMALL_EDGE)
    predictions = lava_sgn.predict(tmp_path / "run", sorted(other.iterdir()))["predictions"]
    assert {prediction["label"] for prediction in predictions} == {other.name}

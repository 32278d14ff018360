from dataclasses import replace

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import Layout
from lava_sgn.data.load import load
from lava_sgn.data.splits import copies_in_training, hold_out, validation, validation_view
from lava_sgn.data.synthetic import write_walks


def table(contents, labels, people=None, views=None, splits=None):
    """A one-frame clip for each of `contents`, which are the same where the numbers are."""
    count = len(contents)
    poses = np.repeat(np.float32(contents), 2).reshape(count, 1, 2)
    spans = np.stack([np.arange(count), np.ones(count, dtype=int)], axis=1)[:, None]
    columns = (range(count), labels, people, views, splits)
    texts = [np.array([str(cell) for cell in column] if column else [""] * count) for column in columns]
    return Dataset("made", Layout(("a",), (-1,)), poses, spans, *texts)


def test_a_fifth_of_each_class_is_held_out_by_the_seed():
    data = table(range(42), "a" * 30 + "b" * 10 + "cc")
    first, again, other = (hold_out(data, seed).split("test") for seed in (1, 1, 2))
    assert "".join(first.labels) == "aaaaaabbc"
    assert first.ids.tolist() == again.ids.tolist() != other.ids.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_copies_never_straddle_the_split_and_no_class_loses_its_training(seed):
    contents = [0, 0, 1, 1, 2, 2, 3, 3, 3, 4, 5, 6, 6]
    split = hold_out(table(contents, "aaaaaaaabbbcc"), seed)
    tested = np.array(contents)[split.splits == "test"]
    assert len(tested) and not set(tested) & set(np.array(contents)[split.splits == "train"])
    assert set(split.split("train").labels) == set("abc")


def test_too_few_clips_to_hold_out():
    with pytest.raises(InputError, match="no class with two different clips"):
        hold_out(table([1, 1, 2], "aab"), 0)


def test_only_held_out_copies_of_training_clips_are_a_leak():
    data = table([1, 1, 1, 2, 2], "aaaaa", splits=["train", "train", "test", "test", "test"])
    assert copies_in_training(data).tolist() == [False, False, True, False, False]


def test_validation_never_sees_the_test_split_and_holds_out_whole_people():
    people = [person for person in range(1, 13) for _ in "ab"]
    data = table(range(24), "ab" * 12, people, views=[1, 2, 2] * 8, splits=["train"] * 20 + ["test"] * 4)
    by_people, by_view = validation(data), validation_view(data)
    assert by_people.ids.tolist() == by_view.ids.tolist() == data.split("train").ids.tolist()
    assert by_people.split("test").people.tolist() == ["9", "9", "10", "10"]
    assert (set(by_view.split("train").views), set(by_view.split("test").views)) == ({"1"}, {"2"})
    nobody = replace(data, people=np.full(24, ""), views=np.full(24, ""))
    assert sorted(validation(nobody).split("test").labels) == list("aabb")
    with pytest.raises(InputError, match="two or more known training views"):
        validation_view(nobody)


def test_gait_validation_enrols_and_probes_training_people(tmp_path):
    data = load(write_walks(tmp_path, people=12, frames=4), protocol="validation")
    assert all(name.startswith("train/") for name in data.ids)
    assert set(data.split("gallery").people) == set(data.split("probe").people) == {"person005", "person006"}
    assert len(set(data.split("train").people)) == 4

from dataclasses import replace

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import Layout
from lava_sgn.data.load import load
from lava_sgn.data.splits import assign_folds, copies_in_training, hold_out, validation, validation_view
from lava_sgn.data.synthetic import write_walks


def table(contents, labels, people=None, views=None, splits=None):
    """A one-frame clip for each of `contents`, which are the same where the numbers are."""
    count = len(contents)
    poses = np.repeat(np.float32(contents), 2).reshape(count, 1, 2)
    spans = np.stack([np.arange(count), np.ones(count, dtype=int)], axis=1)[:, None]
    columns = (range(count), labels, people, views, splits)
    texts = [np.array([str(cell) for cell in column] if column else [""] * count) for column in columns]
    return Dataset("made", Layout(("a",), (-1,)), poses, spans, *texts)


def test_a_fifth_of_each_class_is_held_out():
    assert "".join(hold_out(table(range(42), "a" * 30 + "b" * 10 + "cc")).split("test").labels) == "aaaaaabbc"


def test_whole_people_are_held_out_where_they_are_known():
    people = [person for person in range(1, 11) for _ in "ab"]
    assert hold_out(table(range(20), "ab" * 10, people)).split("test").people.tolist() == [
        "9",
        "9",
        "10",
        "10",
    ]
    # Only person 10 shows "c", and only people 1 and 2 show "d".
    uneven = hold_out(table(range(20), "adad" + "ab" * 7 + "ac", people))
    assert set(uneven.split("test").people) == {"2", "8", "9"}
    assert set(uneven.split("train").labels) == set("abcd")


@pytest.mark.parametrize("people", [None, [clip // 4 for clip in range(60)]])
@pytest.mark.parametrize("protocol", [validation, validation_view])
def test_validation_of_data_without_a_split_leaves_out_what_train_tests_on(people, protocol):
    data = table(range(60), "ab" * 30, people, views=[1, 2, 2] * 20)
    tested, validated = set(hold_out(data).split("test").ids), protocol(data)
    assert len(tested) == 12 and len(validated.split("test")) >= 8
    assert set(validated.ids) == set(data.ids) - tested


def test_the_data_s_own_validation_split_is_used():
    data = table(range(6), "ababab", splits=["train", "train", "val", "val", "test", "test"])
    assert validation(data).splits.tolist() == ["train", "train", "test", "test"]


def test_folds_keep_people_and_copies_together_and_classes_even():
    people = [clip // 4 for clip in range(24)]
    assert assign_folds(table(range(24), "ab" * 12, people), "people").tolist() == people
    assert assign_folds(table(range(24), "ab" * 12, people), 3).tolist() == [person % 3 for person in people]
    folds = assign_folds(table([*range(12), *range(12)], "ab" * 12), 3)
    assert (folds[:12] == folds[12:]).all()
    assert np.bincount(folds[::2]).tolist() == np.bincount(folds[1::2]).tolist() == [4, 4, 4]
    with pytest.raises(InputError, match="too few people"):
        assign_folds(table(range(24), "ab" * 12, people), 7)
    with pytest.raises(InputError, match="who is in each clip"):
        assign_folds(table(range(24), "ab" * 12), "people")


@pytest.mark.parametrize("seed", range(10))
def test_copies_never_straddle_the_split_and_no_class_loses_its_training(seed):
    order = np.random.default_rng(seed).permutation(13)
    contents = np.array([0, 0, 1, 1, 2, 2, 3, 3, 3, 4, 5, 6, 6])[order]
    split = hold_out(table(contents, ["aaaaaaaabbbcc"[clip] for clip in order]))
    tested = contents[split.splits == "test"]
    assert len(tested) and not set(tested) & set(contents[split.splits == "train"])
    assert set(split.split("train").labels) == set("abc")


def test_too_few_clips_to_hold_out():
    with pytest.raises(InputError, match="no class with two different clips"):
        hold_out(table([1, 1, 2], "aab"))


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

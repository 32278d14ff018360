import networkx as nx
import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.anatomy import derive_layout, recognise
from lava_sgn.data.layout import get_layout, named_layouts


@pytest.mark.parametrize("name", named_layouts())
def test_a_named_layout_is_one_tree_that_its_mirror_maps_onto_itself(name):
    layout = get_layout(name)
    assert len(layout.joints) == int(name[-2:])
    bones = {frozenset((layout.joints[a], layout.joints[b])) for a, b in layout.bones}
    graph = nx.Graph(map(tuple, bones))
    assert nx.is_tree(graph) and set(graph) == set(layout.joints)
    other = dict(layout.mirror) | {right: left for left, right in layout.mirror}
    assert {frozenset(other.get(joint, joint) for joint in bone) for bone in bones} == bones
    assert name.startswith("hand") or {layout.hips, layout.shoulders} <= {*layout.mirror}
    assert len(set(map(recognise, layout.joints)) - {None}) == len(layout.joints)


@pytest.mark.parametrize("name", named_layouts())
def test_any_subset_of_known_joints_makes_one_tree(name):
    rng = np.random.default_rng(0)
    for count in (2, 5, 9, 14):
        layout = derive_layout(rng.permutation(get_layout(name).joints)[:count].tolist())
        assert layout.parents.count(-1) == 1 and nx.is_tree(nx.Graph(layout.bones))


def test_a_derived_layout_follows_the_body_however_its_joints_are_spelt():
    layout = derive_layout(
        ["LAnkle", "HIP_LEFT", "PoseLandmark.NOSE", "l_sho", "ShoulderRight", "right wrist"]
    )
    assert layout.parents == (1, 3, -1, 2, 2, 4) and layout.mirror == (("l_sho", "ShoulderRight"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("joints = " + "[" * 5000, "too deeply"),
        ("a." * 20_000 + "a = 1", "too deeply"),
        (f"joints = {[f'j{n}' for n in range(5000)]}\nparents = {[*range(-1, 4999)]}", "limit is 1,024"),
        ("#" * (2 << 20), "the limit"),
    ],
    ids=["lists", "keys", "joints", "size"],
)
def test_an_enormous_file_is_refused(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        get_layout(tmp_path / "a.toml")


def test_a_file_as_windows_saves_it(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes(b'\xef\xbb\xbfJoints = ["hip", "Knee"]\r\nPARENTS = [-1, 0]\r\nup = "Z"\r\n')
    layout = get_layout(file)
    assert (layout.joints, layout.parents, layout.up) == (("hip", "Knee"), (-1, 0), "z")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("parents = [-1]", "2 `joints` but 1 `parents`"),
        ("parents = [-1, 2]", 'parent of "b" is 2'),
        ("parents = [1, 0]", "loop"),
        ('parents = [-1, 0]\nhips = ["a", "c"]', '"c" is not one'),
        ("parents = [-1, 0]\nbones = 3", "bones"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    file = tmp_path / "mine.toml"
    file.write_text(f'joints = ["a", "b"]\n{text}')
    with pytest.raises(InputError, match=f"mine.toml.*{cause}"):
        get_layout(file)


def test_an_unknown_name_lists_the_known_ones():
    assert get_layout("BODY_25").name == "body25"
    with pytest.raises(InputError, match="coco17"):
        get_layout("coco")

import networkx as nx
import pytest

from lava_sgn import InputError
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
    assert layout.hips in layout.mirror and layout.shoulders in layout.mirror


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

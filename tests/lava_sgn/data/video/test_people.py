from tests.video_files import make_pose

# isort: split
from lava_sgn.data.video.people import find_people


def people_of(*runs, frames=100):
    """Each run is (first frame, end, place, its poses' settings). Returns each person's frames."""
    sightings = [{} for _ in range(frames)]
    for body, (first, end, place, settings) in enumerate(runs):
        for frame in range(first, end):
            sightings[frame][body] = make_pose(place, **settings)
    return [list(person) for person in find_people(sightings, [frame / 10 for frame in range(frames)])]


PERSON, VAGUE = {"proven": True}, {}


def test_furniture_is_left_out_before_beside_and_after_a_person():
    small = {"side": 20}
    runs = (0, 10, 50, VAGUE), (12, 20, 50, PERSON), (12, 40, 300, VAGUE), (22, 40, 50, small)
    assert people_of(*runs) == [[*range(12, 20)]]


def test_a_vague_body_continues_someone_who_fell():
    assert people_of((0, 10, 50, PERSON), (15, 20, 55 + 10j, VAGUE)) == [[*range(10), *range(15, 20)]]


def test_someone_followed_twice_for_a_moment_is_one_person():
    assert people_of((0, 10, 50, PERSON), (7, 20, 55, PERSON)) == [[*range(20)]]


def test_neighbours_and_latecomers_are_other_people():
    found = people_of((0, 30, 50, PERSON), (5, 40, 65, PERSON), (80, 90, 50, PERSON))
    assert found == [[*range(30)], [*range(5, 40)], [*range(80, 90)]]


def test_a_flicker_does_not_continue_someone_who_left():
    assert people_of((0, 10, 50, PERSON), (15, 17, 50, VAGUE)) == [[*range(10)]]

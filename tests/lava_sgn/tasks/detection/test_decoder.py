import numpy as np
import pytest

from lava_sgn.tasks.detection.decoder import ENDED, STARTED, Decoder, Decoding

DECODER = Decoder(delay_steps=2, start_evidence=(5, 3), end_evidence=4, most_a_step=2, caution=0)
SCORES = {"a": [9, 0, 0], "b": [0, 9, 0], ".": [0, 0, 9], "?": [1, 0, 0]}


def decode(story, decoder=DECODER):
    """Each event's kind, action, start, end and deciding step. Two steps of delay come before the story."""
    scores = np.array([SCORES[step] for step in "aa" + story], float)
    return [tuple(row[:5]) for row in Decoding(decoder).decode(scores, last=True).tolist()]


def test_an_action_is_dated_back_to_where_its_evidence_began():
    assert decode("..aaaaa....") == [(STARTED, 0, 2, 5, 6), (ENDED, 0, 2, 7, 10)]


def test_a_flicker_neither_starts_nor_ends_an_action():
    assert decode(".aa..b...") == []
    assert [event[2:4] for event in decode("aaaa.aaa..")] == [(0, 3), (0, 8)]


def test_one_action_may_follow_another_at_once_and_the_last_ends_with_the_stream():
    assert [event[:4] for event in decode("aaaabbbbb") if event[0] == ENDED] == [
        (ENDED, 0, 0, 4),
        (ENDED, 1, 4, 9),
    ]


def test_weak_evidence_takes_longer_and_caution_outweighs_it():
    assert decode("?" * 6)[0] == (STARTED, 0, 0, 5, 6)
    assert decode("?" * 60, Decoder(2, (5, 3), 4, 2, caution=1)) == []


@pytest.mark.parametrize("seed", range(5))
def test_events_alternate_never_overlap_and_do_not_depend_on_the_pieces(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 3, (400, 3)).repeat(rng.integers(1, 6, 400), axis=0)
    whole, pieces = Decoding(DECODER).decode(scores, last=True), Decoding(DECODER)
    parts = [pieces.decode(part) for part in np.split(scores, np.sort(rng.integers(0, len(scores), 300)))]
    assert np.array_equal(whole, np.concatenate([*parts, pieces.decode(scores[:0], last=True)]))
    assert len(whole) > 50 and whole[:, 0].tolist() == [STARTED, ENDED] * (len(whole) // 2)
    starts, ends = whole[1::2, 2], whole[1::2, 3]
    assert (starts < ends).all() and (ends[:-1] <= starts[1:]).all()

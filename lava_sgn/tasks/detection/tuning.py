"""Choosing the decoder's thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import msgspec
import numpy as np
from natsort import natsorted

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.whole import tracks_of
from lava_sgn.settings import Live
from lava_sgn.stored.model import Model
from lava_sgn.tasks.detection.decoder import Decoder, Decoding
from lava_sgn.tasks.detection.encoder import StreamEncoder
from lava_sgn.tasks.detection.following import Coders, Scorer, Timing
from lava_sgn.tasks.detection.judging import to_judged, true_stretches
from lava_sgn.tasks.detection.scoring import Judged, score_detections

_TYPICAL_STEPS, _END_EVIDENCE = 16, 24.0
# The evidence that starts an action of typical length, the most that a step adds, and the caution.
_USUAL, _USUAL_WITHOUT_IDLING = (14.0, 3.0, -0.75), (22.0, 4.0, 0.25)
_CAUTION_MOVES, _EVIDENCE_MOVES = range(-3, 7), range(-3, 3)
_MOST_RECORDINGS, _LEAST_STRETCHES, _CLIPS_AN_ACTION = 64, 20, 16
_IDLE_RECORDINGS, _IDLE_FRAMES = 16, 20_000


def set_aside(train: Dataset, share: float) -> tuple[Dataset, Dataset | None]:
    """Split off evenly spread recordings for tuning the decoder. Every class keeps a training stretch.

    If they would hold only a few stretches, none is split off: the tuning would fit noise, and training would
    miss them.
    """
    if train.recordings is None or not share:
        return train, None
    names, aside = natsorted(set(train.recording_ids.tolist())), np.zeros(len(train), bool)
    wanted = min(max(round(share * len(names)), 1), _MOST_RECORDINGS)
    for group in np.array_split(np.array(names), wanted):
        for name in reversed(group):
            more = aside | (train.recording_ids == name)
            if set(train.labels[more]) <= set(train.labels[~more]):
                aside = more
                break
    if aside.sum() < _LEAST_STRETCHES:
        return train, None
    is_aside = np.isin(train.recordings.ids, train.recording_ids[aside])
    return (
        replace(train.take(~aside), recordings=train.recordings.take(~is_aside)),
        replace(train.take(aside), recordings=train.recordings.take(is_aside)),
    )


def usual_decoder(
    train: Dataset, actions: tuple[str, ...], encoder: StreamEncoder, settings: Live
) -> Decoder:
    """The default decoder.

    Longer actions need more evidence. A network that was trained without real background gets more caution.
    """
    steps = train.lengths / np.array([encoder.frames_a_step_at(fps) for fps in train.fps])
    lengths = np.array([np.median(steps[train.labels == action]) for action in actions])
    typical, most, caution = _USUAL_WITHOUT_IDLING if train.recordings is None else _USUAL
    evidence = typical * np.sqrt(np.minimum(lengths / _TYPICAL_STEPS, 4))
    # Brief actions are best seen whole. Long ones spend their time on gathering evidence.
    delay_steps = settings.delay_steps or int(np.clip(round(12 - np.median(steps) / 4), 4, 8))
    return Decoder(delay_steps, tuple(evidence.round(3).tolist()), _END_EVIDENCE, most, caution)


def tune_decoder(model: Model, coders: Coders, validation: Dataset) -> Decoder:
    """Search for the caution and the evidence that give the best penalised F1 on `validation`.

    The penalty is 0.1 for each false alarm per minute beyond one. It is as much for each quarter of a second
    of delay beyond one second, or beyond the default decoder's delay if that is longer. Each step away from
    the default must also gain half a stretch, since less may be chance.
    """
    recordings, truth = validation.recordings, true_stretches(validation)
    assert recordings is not None
    scored = []
    for index in range(len(recordings)):
        scorers = [
            (track, Scorer(model, coders, recordings.fps[index])) for track in tracks_of(recordings, index)
        ]
        scored.append(
            [
                (track, one.encoding.step_ticks, np.concatenate([*one.run_to_end(track.poses)]))
                for track, one in scorers
            ]
        )

    def judge(decoder: Decoder) -> Iterator[Judged]:
        for index, people in enumerate(scored):
            events = [
                event.renumbered(track)
                for track, ticks, scores in people
                for event in Timing(model.own_card, ticks).to_events(
                    Decoding(decoder).decode(scores, last=True), len(track.poses)
                )
                if event.end is not None
            ]
            yield to_judged(recordings, index, truth[recordings.ids[index]], events, coders.encoder.fps)

    allowed_s = max(score_detections(list(judge(coders.decoder))).delay_s or 0, 1)

    def merit(moves: tuple[int, int]) -> float:
        score = score_detections(list(judge(_moved(coders.decoder, *moves))))
        excess = max((score.false_alarms_per_minute or 0) - 1, 0) + 4 * max(
            (score.delay_s or 0) - allowed_s, 0
        )
        return score.f1 - min(excess / 10, score.f1 / 2) - sum(map(abs, moves)) / (2 * len(validation))

    return _moved(coders.decoder, *max(product(_CAUTION_MOVES, _EVIDENCE_MOVES), key=merit))


def limit_leniency(model: Model, coders: Coders, train: Dataset) -> Coders:
    """Limit a negative caution to a third of the median lead of no action, in the steps where it leads.

    Otherwise a network that is unsure of the background would never end an action.
    """
    if (recordings := train.recordings) is None:
        return coders
    leads = []
    for index in range(0, len(recordings), 1 + len(recordings) // _IDLE_RECORDINGS):
        poses = recordings.tracks(index)[0][:_IDLE_FRAMES]
        scores = np.concatenate([*Scorer(model, coders, recordings.fps[index]).run_to_end(poses)])
        leads += [lead for lead in (scores[:, -1] - scores[:, :-1].max(1)).tolist() if lead > 0]
    caution = max(coders.decoder.caution, -round(float(np.median(leads or [0])) / 3, 3))
    return Coders(coders.encoder, msgspec.structs.replace(coders.decoder, caution=caution))


def lower_evidence(model: Model, coders: Coders, train: Dataset) -> Decoder:
    """Without validation recordings, cap each action's evidence at a third of its median training clip's."""
    decoder, needed = coders.decoder, []
    for index, action in enumerate(model.own_card.classes[:-1]):
        own, given = np.flatnonzero(train.labels == action), []
        for clip in own[:: -(-len(own) // _CLIPS_AN_ACTION)]:
            scores = np.concatenate(
                [*Scorer(model, coders, train.fps[clip]).run_to_end(train.tracks(clip)[0])]
            )
            margins = (
                scores[decoder.delay_steps :, index] - scores[decoder.delay_steps :, -1] - decoder.caution
            )
            given.append(margins.clip(0, decoder.most_a_step).sum())
        needed.append(round(min(max(float(np.median(given)) / 3, 1), decoder.start_evidence[index]), 3))
    return msgspec.structs.replace(decoder, start_evidence=tuple(needed))


def _moved(decoder: Decoder, caution: int, evidence: int) -> Decoder:
    start = tuple(round(value * 1.3**evidence, 3) for value in decoder.start_evidence)
    return Decoder(
        decoder.delay_steps, start, decoder.end_evidence, decoder.most_a_step, decoder.caution + caution / 2
    )

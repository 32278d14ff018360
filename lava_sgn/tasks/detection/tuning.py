"""Setting the decoder on recordings that the network was not trained on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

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

_MOST_A_STEP, _START_STEPS, _END_STEPS, _TYPICAL_STEPS = 2.0, 3.0, 8.0, 16
_CAUTION, _CAUTION_WITHOUT_IDLING = 0.0, 0.5
_CAUTION_MOVES, _EVIDENCE_MOVES = range(-3, 7), range(-3, 3)
_MOST_RECORDINGS = 64


def set_aside(train: Dataset, share: float) -> tuple[Dataset, Dataset | None]:
    """The stretches to train on, and those of evenly spread recordings that no class needs, if any."""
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
    if not aside.any():
        return train, None
    is_aside = np.isin(train.recordings.ids, train.recording_ids[aside])
    return (
        replace(train.take(~aside), recordings=train.recordings.take(~is_aside)),
        replace(train.take(aside), recordings=train.recordings.take(is_aside)),
    )


def usual_decoder(
    train: Dataset, actions: tuple[str, ...], encoder: StreamEncoder, settings: Live
) -> Decoder:
    """An action that lasts longer needs more evidence. A network that never saw real idling needs caution."""
    steps = train.spans[..., 1].max(1) / np.array([encoder.frames_a_step_at(fps) for fps in train.fps])
    lengths = np.array([np.median(steps[train.labels == action]) for action in actions])
    evidence = _MOST_A_STEP * _START_STEPS * np.sqrt(np.minimum(lengths / _TYPICAL_STEPS, 4))
    caution = _CAUTION_WITHOUT_IDLING if train.recordings is None else _CAUTION
    return Decoder(
        settings.delay_steps,
        tuple(evidence.round(3).tolist()),
        _MOST_A_STEP * _END_STEPS,
        _MOST_A_STEP,
        caution,
    )


def tune_decoder(model: Model, coders: Coders, validation: Dataset) -> Decoder:
    """The caution and the evidence that give the best F1, less a tenth for each false alarm a minute
    beyond one. Each move away from the usual decoder must gain half a stretch, or it may be chance.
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

    def merit(moves: tuple[int, int]) -> float:
        score = score_detections(list(judge(_moved(coders.decoder, *moves))))
        excess = max((score.false_alarms_per_minute or 0) - 1, 0)
        return score.f1 - min(excess / 10, score.f1 / 2) - sum(map(abs, moves)) / (2 * len(validation))

    return _moved(coders.decoder, *max(product(_CAUTION_MOVES, _EVIDENCE_MOVES), key=merit))


def _moved(decoder: Decoder, caution: int, evidence: int) -> Decoder:
    start = tuple(round(value * 1.3**evidence, 3) for value in decoder.start_evidence)
    return Decoder(
        decoder.delay_steps, start, decoder.end_evidence, decoder.most_a_step, decoder.caution + caution / 2
    )

"""Running a live model on one person's frames: the encoder, the network and the decoder."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.card import Card, InputShape
from lava_sgn.data.dataset import Floats
from lava_sgn.stored.model import Model
from lava_sgn.tasks.base import checking_card
from lava_sgn.tasks.detection.decoder import ENDED, Decoder, Decoding
from lava_sgn.tasks.detection.encoder import Encoding, StreamEncoder
from lava_sgn.tasks.detection.features import FRAME_TICKS
from lava_sgn.tasks.events import Event
from netx_export.errors import InputError
from sim.stream import Stream

TASK = "detection"
NOTHING = ""
"""The name of a live model's last class. No label can have it."""
_VALUES_AT_ONCE = 1 << 21

Scores = NDArray[np.float64]


class Coders(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a live model keeps in its card's `task_data`."""

    encoder: StreamEncoder
    decoder: Decoder


def read_coders(model: Model) -> Coders:
    card = model.own_card
    if card.task != TASK:
        raise InputError(
            f"{model.path} is not a live model. Train one with --model live, or use predict_live."
        )
    with checking_card(model):
        return check_coders(card)


def check_coders(card: Card) -> Coders:
    coders = card.read_task_data(Coders)
    coders.encoder.check(card.layout, card.dims)
    if card.inputs != InputShape(None, 1, coders.encoder.channels):
        raise InputError("its encoder does not give the inputs that its network takes")
    if card.classes[-1:] != (NOTHING,) or len(card.classes) != len(coders.decoder.start_evidence) + 1:
        raise InputError("its decoder is not for its classes")
    return coders


class Timing:
    """Converts a decoder's steps to one person's frame numbers, which start at `first`."""

    def __init__(self, card: Card, step_ticks: int, first: int = 0) -> None:
        self.actions, self.step_ticks, self.first = card.classes[:-1], step_ticks, first
        self._announced = 0

    def to_events(self, decoded: Any, frames: int) -> list[Event]:
        """Convert the decoder's rows. Events are cut off at `frames`, the number received so far."""
        events = []
        for kind, action, *rest in decoded.tolist():
            start, end, decided = (int(step) * self.step_ticks for step in rest[:3])
            start = min(start // FRAME_TICKS, frames - 1)
            if kind == ENDED:
                last = self.first + max(min(end // FRAME_TICKS, frames), start + 1)
            else:
                last = None
                self._announced = self.first + min((decided + self.step_ticks - 1) // FRAME_TICKS, frames - 1)
            scores = dict(zip(self.actions, rest[3:], strict=False))
            events.append(Event(self.actions[int(action)], self.first + start, last, self._announced, scores))
        return events


class Scorer:
    """The encoder's and the network's state for one person."""

    def __init__(self, model: Model, coders: Coders, fps: float | None) -> None:
        card = model.own_card
        self.encoding = Encoding(coders.encoder, card.layout, card.dims, coders.encoder.frames_a_step_at(fps))
        self._model, self._score_per_volt = model, card.score_per_volt
        self._stream = Stream(model.network()) if card.neurons == "slayer" else None
        self._closing_frames = -(-(coders.decoder.delay_steps + 1) * self.encoding.step_ticks // FRAME_TICKS)
        steps_at_once = _VALUES_AT_ONCE // card.inputs.channels
        self._frames_at_once = max(
            steps_at_once * min(self.encoding.step_ticks, FRAME_TICKS) // FRAME_TICKS, 1
        )

    def closing_frames(self) -> Floats:
        """Empty frames for the end of a stream, which hold the last pose until the delayed scores are out."""
        return np.full((self._closing_frames, *self.encoding.last.shape), np.nan, np.float32)

    def advance(self, frames: Floats) -> Scores:
        """(steps, classes) for the steps that `frames` complete."""
        inputs = self.encoding.encode(frames)
        if not len(inputs):
            return np.zeros((0, len(self._model.own_card.classes)))
        if self._stream is None:
            return np.ascontiguousarray(self._model.outputs(inputs[None])[0])
        return np.asarray(self._stream.advance(inputs) * self._score_per_volt, np.float64)

    def run_to_end(self, frames: Floats) -> Iterator[Scores]:
        """Yield the scores of a stream's last frames, in pieces.

        A torch model keeps no state between calls, so it takes all frames at once.
        """
        if self._stream is None:
            yield self.advance(np.concatenate([frames, self.closing_frames()]))
            return
        for start in range(0, len(frames), self._frames_at_once):
            yield self.advance(np.ascontiguousarray(frames[start : start + self._frames_at_once]))
        yield self.advance(self.closing_frames())


class Follower:
    """All the state of one person, whose first frame has the number `first`."""

    def __init__(self, model: Model, coders: Coders, fps: float | None, first: int = 0) -> None:
        self._scorer, self._decoding = Scorer(model, coders, fps), Decoding(coders.decoder)
        self._timing = Timing(model.own_card, self._scorer.encoding.step_ticks, first)
        self._frames, self._classes = 0, len(model.own_card.classes)

    @property
    def next_frame(self) -> int:
        return self._timing.first + self._frames

    def push(self, frames: Floats) -> list[Event]:
        """Return the events that these (frames, joints, dims) decide. An undetected joint is NaN."""
        self._frames += len(frames)
        scores = self._scorer.advance(frames)
        if not len(scores) or not len(decoded := self._decoding.decode(scores)):
            return []
        return self._timing.to_events(decoded, self._frames)

    def finish(self, frames: Floats | None = None) -> list[Event]:
        """Like `push`, for the stream's last frames, if any. An action that is under way is ended."""
        frames = self._scorer.closing_frames()[:0] if frames is None else frames
        self._frames += len(frames)
        decoded = [self._decoding.decode(scores) for scores in self._scorer.run_to_end(frames)]
        decoded.append(self._decoding.decode(np.zeros((0, self._classes)), last=True))
        return self._timing.to_events(np.concatenate(decoded), self._frames)

"""From each step's scores to the starts and ends of actions."""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from netx_export.compiled import cached_njit

STARTED, ENDED = range(2)
Evidence = Annotated[float, Meta(gt=0, le=1e9)]


class Decoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A CUSUM test on each step's class scores, of which the last is that of no action.

    Each action accumulates its lead over both no action and the current action, and its sum never falls below
    0. It starts once the sum reaches its `start_evidence`, and is dated to when the sum last left 0. It ends
    in the same way, by accumulating the lead of the best other class.
    """

    delay_steps: Annotated[int, Meta(ge=0, le=256)]
    """A step's scores describe the input of this many steps earlier."""
    start_evidence: tuple[Evidence, ...]
    end_evidence: Evidence
    most_a_step: Evidence
    """The most that one step adds to a sum, or takes from it."""
    caution: Annotated[float, Meta(ge=-1e9, le=1e9)]
    """A bias that is added to the score of no action."""


class Decoding:
    """The decoder's state for one person."""

    def __init__(self, decoder: Decoder) -> None:
        self._evidence = np.array([*decoder.start_evidence, decoder.end_evidence])
        self._settings = decoder.delay_steps, float(decoder.most_a_step), float(decoder.caution)
        count = len(self._evidence)
        self._sums, self._since, self._shares = np.zeros(count), np.zeros(count, np.int64), np.zeros(count)
        self._state = np.array([0, count - 1, 0])

    def decode(self, scores: NDArray[np.float64], last: bool = False) -> Any:
        """Return a row for each event in (steps, classes) scores. `last` ends any action that is under way.

        A row has STARTED or ENDED, the action, its first step, one past its last step, the step that decided
        it, and each class's mean probability.
        """
        return _decode(
            scores, last, *self._settings, self._evidence, self._sums, self._since, self._shares, self._state
        )


@cached_njit(nogil=True)
def _decode(
    scores: Any,
    last: bool,
    delay: int,
    most: float,
    caution: float,
    evidence: Any,
    sums: Any,
    since: Any,
    shares: Any,
    state: Any,
) -> Any:
    """Update the state in place.

    The last entries of `sums` and `since` are those of the test for an action's end. `state` holds the number
    of steps so far, the current action and its start.
    """
    nothing, count = len(sums) - 1, 0
    events = np.empty((2 * len(scores) + 1, 5 + len(sums)))
    steps, current, start = state
    for row in scores:
        now, steps = steps - delay, steps + 1
        if now < 0:
            continue
        idle = row[nothing] + caution
        rival, best_other, chosen = idle if current == nothing else max(idle, row[current]), idle, current
        for action in range(nothing):
            if action != current:
                best_other = max(best_other, row[action])
                _add(sums, since, action, min(max(row[action] - rival, -most), most), now)
                if sums[action] >= evidence[action] and (chosen == current or sums[action] > sums[chosen]):
                    chosen = action
        if current != nothing:
            _add(sums, since, nothing, min(max(best_other - row[current], -most), most), now)
            if chosen != current or sums[nothing] >= evidence[nothing]:
                end = since[nothing] if chosen == current else min(since[nothing], since[chosen])
                end = max(end, start + 1)
                _write(events[count], ENDED, current, start, end, steps - 1, shares)
                count, since[current] = count + 1, now + 1
                chosen = nothing if chosen == current else chosen
                current, start = nothing, end
        if chosen != current:
            current, start = chosen, max(since[chosen], start)
            sums[:], since[:], shares[:] = 0, now + 1, _softmax(row)
            _write(events[count], STARTED, current, start, now + 1, steps - 1, shares)
            count += 1
        elif current != nothing and sums[nothing] == 0:
            shares += _softmax(row)
    if last and current != nothing:
        _write(events[count], ENDED, current, start, since[nothing], steps - 1, shares)
        count, current = count + 1, nothing
    state[0], state[1], state[2] = steps, current, start
    return events[:count]


@cached_njit(nogil=True)
def _add(sums: Any, since: Any, index: int, amount: float, now: int) -> None:
    sums[index] += amount
    if sums[index] <= 0:
        sums[index], since[index] = 0, now + 1


@cached_njit(nogil=True)
def _softmax(row: Any) -> Any:
    weights = np.exp(row - row.max())
    return weights / weights.sum()


@cached_njit(nogil=True)
def _write(event: Any, kind: int, action: int, start: int, end: int, decided: int, shares: Any) -> None:
    event[0], event[1], event[2], event[3], event[4] = kind, action, start, end, decided
    total = shares.sum()
    for index in range(len(shares)):
        event[5 + index] = shares[index] / total

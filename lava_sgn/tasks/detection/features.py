"""The arithmetic of the stream encoder, compiled. All is float64, and a pose is (joints, dims)."""

from typing import Any

import numpy as np

from netx_export.compiled import cached_njit

FRAME_TICKS = 960
"""Time is counted in whole ticks, so that it never drifts."""
_SIZE_RATE, _SLOW_SPEED, _LEAST_SIZE = 1 / 16, 0.05, 1e-30

_compiled = cached_njit(nogil=True, error_model="numpy")


@_compiled
def _complete(frame: Any, last: Any, first: bool, whole: Any) -> None:
    """An undetected joint moves as the others do on average. In the first frame it is at their centre."""
    for axis in range(frame.shape[1]):
        total, seen = 0.0, 0
        for joint in range(len(frame)):
            if np.isfinite(frame[joint, axis]):
                total, seen = total + (frame[joint, axis] - last[joint, axis]), seen + 1
        for joint in range(len(frame)):
            known = np.isfinite(frame[joint, axis])
            whole[joint, axis] = frame[joint, axis] if known else last[joint, axis] + total / max(seen, 1)
    if first:
        last[:] = whole


@_compiled
def resample(frames: Any, ticks: int, step_ticks: int, last: Any, partial: Any) -> Any:
    """The poses of the steps that `frames` complete, after `ticks` have passed.

    During a frame's ticks, the pose moves evenly from the `last` frame to it. A step's is the mean over its
    ticks, of which `partial` holds the sum so far.
    """
    steps = np.empty(((ticks % step_ticks + len(frames) * FRAME_TICKS) // step_ticks, last.size))
    whole, done = np.empty_like(last), 0
    before, after = last.reshape(-1), whole.reshape(-1)
    for frame in frames:
        _complete(frame, last, ticks == 0, whole)
        used = 0
        while used < FRAME_TICKS:
            taken = min(FRAME_TICKS - used, step_ticks - ticks % step_ticks)
            middle = (used + taken / 2) / FRAME_TICKS
            for i in range(len(partial)):
                partial[i] += taken * (before[i] + middle * (after[i] - before[i]))
            used, ticks = used + taken, ticks + taken
            if ticks % step_ticks == 0:
                for i in range(len(partial)):
                    steps[done, i], partial[i] = partial[i] / step_ticks, 0.0
                done += 1
        for i in range(len(partial)):
            before[i] = after[i]
    return steps.reshape(len(steps), last.shape[0], last.shape[1])


@_compiled
def _distance(one: Any, first: int, other: Any, second: int) -> float:
    squared = 0.0
    for axis in range(one.shape[1]):
        difference = one[first, axis] - other[second, axis]
        squared += difference * difference
    return float(np.sqrt(squared))


@_compiled
def describe_poses(poses: Any, step: int, bones: Any, landmarks: Any, before: Any, size: Any) -> Any:
    """(steps, features), in bone lengths. `before` is the pose of the last step, and `size` its body's.

    In order: each landmark's velocity and speed, compressed; each landmark's offset from the centre of the
    joints; the distance of each pair of landmarks; each bone.
    """
    joints, dims = before.shape
    count = len(landmarks)
    features = np.empty((len(poses), count * (2 * dims + 1) + count * (count - 1) // 2 + len(bones) * dims))
    for row in range(len(poses)):
        pose, out, at, length = poses[row], features[row], 0, 0.0
        for bone in range(len(bones)):
            length += _distance(pose, bones[bone, 0], pose, bones[bone, 1])
        if step + row == 0:
            before[:], size[0] = pose, length / len(bones)
        size[0] += (length / len(bones) - size[0]) * _SIZE_RATE
        unit = 1 / max(size[0], _LEAST_SIZE)
        for joint in landmarks:
            speed = _distance(pose, joint, before, joint) * unit
            gain = 1 / np.sqrt(speed + _SLOW_SPEED)
            for axis in range(dims):
                out[at + axis] = (pose[joint, axis] - before[joint, axis]) * unit * gain
            out[at + dims] = speed * gain
            at += dims + 1
        for axis in range(dims):
            total = 0.0
            for joint in range(joints):
                total += pose[joint, axis]
                before[joint, axis] = pose[joint, axis]
            for index in range(count):
                out[at + index * dims + axis] = (pose[landmarks[index], axis] - total / joints) * unit
        at += count * dims
        for first in range(count):
            for second in range(first):
                out[at] = _distance(pose, landmarks[first], pose, landmarks[second]) * unit
                at += 1
        for bone in range(len(bones)):
            for axis in range(dims):
                out[at] = (pose[bones[bone, 0], axis] - pose[bones[bone, 1], axis]) * unit
                at += 1
    return features


@_compiled
def write_inputs(features: Any, step: int, means: Any, scales: Any, taps: Any, history: Any) -> Any:
    """Round to bytes, and give each step the features first to end of `lag` steps ago, for each of `taps`.

    `history` is a ring of the last steps' bytes. The first step fills all of it.
    """
    inputs = np.empty((len(features), 1, (taps[:, 2] - taps[:, 1]).sum()), np.int8)
    for row in range(len(features)):
        now, at = history[(step + row) % len(history)], 0
        for i in range(len(now)):
            now[i] = np.rint(min(max((features[row, i] - means[i]) * scales[i], -127.0), 127.0))
        if step + row == 0:
            for slot in range(1, len(history)):
                history[slot] = now
        for tap in range(len(taps)):
            then = history[(step + row - taps[tap, 0]) % len(history), taps[tap, 1] : taps[tap, 2]]
            shown = inputs[row, 0, at : at + len(then)]
            for i in range(len(then)):
                shown[i] = then[i]
            at += len(then)
    return inputs

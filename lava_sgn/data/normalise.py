"""The arithmetic of `preprocess`, compiled. Poses are float32 (passes, frames, joints, dims)."""

from typing import Any

import numpy as np

from netx_export.compiled import cached_njit

BODY, MINMAX = range(2)
JOINT, BONE, JOINT_MOTION, BONE_MOTION, POSE, OFFSET, DISTANCE = range(7)

_compiled = cached_njit(nogil=True, error_model="numpy")


@_compiled
def interpolate(pairs: Any, fractions: Any) -> Any:
    """Between the two frames of `pairs` (passes, frames, 2, joints, dims)."""
    passes, frames, _, joints, dims = pairs.shape
    ends, poses = (
        pairs.reshape(passes * frames, 2, -1),
        np.empty((passes * frames, joints * dims), np.float32),
    )
    for row, fraction in enumerate(fractions.reshape(-1)):
        for i in range(joints * dims):
            poses[row, i] = ends[row, 0, i] + fraction * (ends[row, 1, i] - ends[row, 0, i])
    return poses.reshape(passes, frames, joints, dims)


@_compiled
def _size(clip: Any, parents: Any) -> Any:
    """The mean length of a bone."""
    total = 0.0
    for pose in clip:
        for joint, parent in enumerate(parents):
            squared = np.float32(0)
            for axis in range(pose.shape[1]):
                squared += (pose[joint, axis] - pose[parent, axis]) ** 2
            total += np.sqrt(squared)
    return total / (len(clip) * len(parents))


@_compiled
def body_sizes(poses: Any, parents: Any) -> Any:
    return np.array([_size(poses[sample], parents) for sample in range(len(poses))])


@_compiled
def relate(poses: Any, others: Any, parents: Any, landmarks: Any) -> Any:
    """At each joint of `poses`, the values of the cue "partner"."""
    passes, frames, joints, dims = poses.shape
    last = dims + len(landmarks)
    values = np.empty((passes, frames, joints, last + 2 * dims), np.float32)
    for sample, frame in np.ndindex(passes, frames):
        own, other, before = poses[sample, frame], others[sample, frame], others[sample, max(frame - 1, 0)]
        out = values[sample, frame]
        for joint in range(joints):
            for axis in range(dims):
                out[joint, axis] = other[joint, axis] - own[joint, axis]
                out[joint, last + axis] = other[joint, axis] - other[parents[joint], axis]
                out[joint, last + dims + axis] = other[joint, axis] - before[joint, axis]
            for index in range(len(landmarks)):
                squared = np.float32(0)
                for axis in range(dims):
                    squared += (other[landmarks[index], axis] - own[joint, axis]) ** 2
                out[joint, dims + index] = np.sqrt(squared)
    return values


@_compiled
def distort(
    poses: Any, parents: Any, other_side: Any, sideways: int, stretch: Any, mirrored: Any, noise: Any
) -> None:
    """In place: stretch each bone, carrying along what hangs from it; mirror; add noise."""
    passes, frames, joints, dims = poses.shape
    for sample in range(passes):
        clip, size = poses[sample], _size(poses[sample], parents)
        signals = np.empty((joints, dims, frames), np.float32)
        for frame, joint, axis in np.ndindex(frames, joints, dims):
            signals[joint, axis, frame] = clip[frame, joint, axis]
        moved = signals.copy()
        for joint in range(joints):
            link = joint
            while parents[link] != link:
                own, above, extra = (
                    signals[link].ravel(),
                    signals[parents[link]].ravel(),
                    stretch[sample, link] - 1,
                )
                target = moved[joint].ravel()
                for i in range(len(target)):
                    target[i] += np.float32(extra) * (own[i] - above[i])
                link = parents[link]
        for frame in range(frames):
            jitter = noise[sample, min(frame, noise.shape[1] - 1)]
            for joint in range(joints):
                source = other_side[joint] if mirrored[sample] else joint
                for axis in range(dims):
                    sign = -1 if mirrored[sample] and axis == sideways else 1
                    clip[frame, joint, axis] = sign * moved[source, axis, frame] + size * jitter[joint, axis]


@_compiled
def face(poses: Any, sides: Any, up: int) -> None:
    """In place: turn about `up` until the mean line across `sides` lies along the next axis."""
    a, b = (up + 1) % 3, (up + 2) % 3
    for sample in range(len(poses)):
        clip = poses[sample]
        along, across = 0.0, 0.0
        for pose in clip:
            for left, right in sides:
                along += pose[left, a] - pose[right, a]
                across += pose[left, b] - pose[right, b]
        angle = np.arctan2(across, along)
        cos, sin = np.cos(angle), np.sin(angle)
        for point in clip.reshape(-1, 3):
            point[a], point[b] = cos * point[a] + sin * point[b], cos * point[b] - sin * point[a]


@_compiled
def place(poses: Any, parents: Any, mode: int) -> None:
    """In place. MINMAX is Signal-SGN's Eq. 2; the others centre the clip, and BODY measures it in bones."""
    dims = poses.shape[3]
    for sample in range(len(poses)):
        clip = poses[sample]
        points = clip.reshape(-1, dims)
        size = _size(clip, parents) if mode == BODY else 1.0
        for axis in range(dims):
            total, low, high = 0.0, np.inf, -np.inf
            for point in points:
                total, low, high = total + point[axis], min(low, point[axis]), max(high, point[axis])
            origin, extent = (low, high - low) if mode == MINMAX else (total / len(points), size)
            if extent == 0:
                extent = (high - low) or 1.0
            for point in points:
                point[axis] = (point[axis] - origin) / extent


@_compiled
def _distances(clip: Any, landmarks: Any) -> Any:
    """From each joint to each landmark, less their mean over the clip."""
    frames, joints, dims = clip.shape
    values = np.zeros((frames, joints, len(landmarks)), np.float32)
    for frame, joint, index in np.ndindex(values.shape):
        for axis in range(dims):
            values[frame, joint, index] += (
                clip[frame, joint, axis] - clip[frame, landmarks[index], axis]
            ) ** 2
    np.sqrt(values, values)
    values -= np.float32(values.mean())
    return values


@_compiled
def _stream(clip: Any, parents: Any, landmarks: Any, code: int) -> Any:
    """(frames, joints, values)."""
    if code == DISTANCE:
        return _distances(clip, landmarks)
    frames, joints, dims = clip.shape
    values = clip.copy()
    if code in (BONE, BONE_MOTION):
        for frame, joint, axis in np.ndindex(frames, joints, dims):
            values[frame, joint, axis] -= clip[frame, parents[joint], axis]
    if code in (POSE, OFFSET):
        for frame, axis in np.ndindex(frames, dims):
            values[frame, :, axis] -= clip[frame, :, axis].sum() / joints
    rows = values.reshape(frames, -1)
    if code == OFFSET:
        for i in range(joints * dims):
            rows[:, i] -= rows[:, i].sum() / frames
    if code in (JOINT_MOTION, BONE_MOTION):
        for frame in range(frames - 1, -1, -1):
            for i in range(joints * dims):
                rows[frame, i] -= rows[max(frame - 1, 0), i]
    return values


@_compiled
def stream_sizes(poses: Any, parents: Any, landmarks: Any, codes: Any) -> Any:
    """The root mean square of each stream."""
    squares = np.zeros(len(codes))
    for sample in range(len(poses)):
        for index, code in enumerate(codes):
            values = _stream(poses[sample], parents, landmarks, code).ravel()
            for value in values:
                squares[index] += value * value / len(values)
    return np.sqrt(squares / len(poses))


@_compiled
def write_streams(
    poses: Any, parents: Any, landmarks: Any, codes: Any, scales: Any, shown: Any, width: int, out: Any
) -> None:
    """Fill `out` (passes, steps, joints, channels). The first channels are several frames of `width` values.

    `shown` lists the frames in order, the first step's earlier ones included.
    """
    passes, frames, joints, _ = poses.shape
    steps = out.shape[1]
    channels = (len(shown) - frames + frames // steps) * width
    # Each joint's frames in a row, so that a step's channels are one run of it.
    tapes = np.empty((joints, len(shown) * width), np.int8)
    for sample in range(passes):
        first = 0
        for index, code in enumerate(codes):
            stream, scale = _stream(poses[sample], parents, landmarks, code), scales[index]
            values, size, rounded = stream.ravel(), stream.shape[2], np.empty(stream.size, np.int8)
            for i in range(len(values)):
                rounded[i] = min(max(np.rint(values[i] * scale), np.float32(-127)), np.float32(127))
            for place, frame in enumerate(shown):
                for joint in range(joints):
                    source = np.uint64((frame * joints + joint) * size)
                    target = np.uint64(place * width + first)
                    for value in range(np.uint64(size)):
                        tapes[joint, target + value] = rounded[source + value]
            first += size
        for step in range(steps):
            for joint in range(joints):
                _copy(tapes[joint, step * (frames // steps) * width :], out[sample, step, joint, :channels])


@_compiled
def _copy(source: Any, target: Any) -> None:
    for i in range(len(target)):
        target[i] = source[i]

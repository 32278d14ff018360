"""A live model's batches, and the loss of each step's scores."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data import normalise
from lava_sgn.data.augment import random_distortion
from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.handedness import find_unmirrored
from lava_sgn.data.preprocess import INPUT_UNIT, up_axis
from lava_sgn.tasks.detection.encoder import Encoding
from lava_sgn.tasks.detection.following import Coders
from lava_sgn.tasks.detection.scenes import JoinedScenes, RecordedScenes, Scene, freeze_some
from lava_sgn.training.objective import Batch

if TYPE_CHECKING:
    from torch import Tensor

_MANY_FEATURES, _ARRAY_NOISE = 16, 0.1


class ShuffledScenes:
    """Each epoch has one scene for every labelled clip, `optimiser.repeats` times.

    Targets lag by the decoder's delay, so that the network has seen what followed the moment that it labels.
    """

    fixed_shapes = True

    def __init__(self, train: Dataset, config: Config, card: Card, coders: Coders) -> None:
        encoder, self.delay_steps = coders.encoder, coders.decoder.delay_steps
        self.train, self.config, self.encoder = train, config, encoder
        self.frames_per_step = max(round(encoder.frames_per_step), 1)
        self.encoding = Encoding(encoder, card.layout, card.dims, self.frames_per_step)

        def paces(clips: Dataset) -> NDArray[np.float64]:
            return np.array([encoder.frames_a_step_at(fps) / self.frames_per_step for fps in clips.fps])

        common = train, paces(train), config.augment, config.live.speed
        self.joined = JoinedScenes(*common)
        self.recorded = None if train.recordings is None else RecordedScenes(*common, paces(train.recordings))
        labels = np.array([card.classes.index(label) for label in train.labels])
        self.labels = np.append(labels, len(card.classes) - 1)
        # A brief action counts as much as a long one in the score, so its steps weigh more.
        lengths = train.lengths / paces(train)
        usual = np.array([np.median(lengths[labels == label]) for label in range(labels.max() + 1)])[labels]
        doubt = np.minimum(2 * usual / lengths, 1) ** 2  # one far too long is probably mislabelled
        self.weights = np.append(np.sqrt(np.median(lengths) / lengths).clip(0.5, 2) * doubt, 1)
        self.is_handed = np.append(find_unmirrored(train, config.augment.mirror), False)
        self.size = config.optimiser.batch
        self.steps_an_epoch = -(-len(train) * config.optimiser.repeats // self.size)

    def draw(self, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        order = np.resize(rng.permutation(len(self.train)), self.steps_an_epoch * self.size)
        return iter(rng.permutation(order).reshape(-1, self.size))

    def batch(self, clips: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        drawn = [self._draw_scene(clip, rng) for clip in clips]
        scenes = Scene(*(np.stack(column) for column in zip(*drawn, strict=True)))
        poses = self._distort(self._blend(scenes), clips, scenes, rng)
        inputs = np.stack([self.encoding.restart().encode(frames) for frames in poses])
        if len(self.encoder.means) >= _MANY_FEATURES:  # with few features, each may be essential
            kept = rng.random((len(inputs), len(self.encoder.means))) >= self.config.augment.hide
            inputs *= np.hstack([kept[:, first:end] for _, first, end in self.encoder.taps])[:, None, None]
        shows = scenes.shows[:, self.frames_per_step // 2 :: self.frames_per_step]
        labels, weights = (np.roll(of[shows], self.delay_steps, 1) for of in (self.labels, self.weights))
        weights[:, : self.delay_steps] = 0
        return inputs, labels, (weights / weights.sum()).astype(np.float32)

    def _draw_scene(self, clip: int, rng: np.random.Generator) -> Scene:
        """A recorded scene or a joined one, which shows the actions in another order than the recordings."""
        live = self.config.live
        scenes = self.joined if self.recorded is None or rng.random() < live.joined else self.recorded
        return freeze_some(scenes.draw(clip, live.scene_steps * self.frames_per_step, rng), rng)

    def _blend(self, scenes: Scene) -> Floats:
        poses: Floats = normalise.interpolate(self.train.frames(scenes.rows), scenes.blend.astype(np.float32))
        if self.encoder.landmarks and scenes.anchored.any():
            centres = np.einsum("sfjd->sfd", poses) / poses.shape[2]
            jumps = np.diff(centres, axis=1) * (scenes.anchored[:, 1:] | scenes.anchored[:, :-1])[..., None]
            poses[:, 1:] -= jumps.cumsum(1)[:, :, None]
        return poses

    def _distort(
        self, poses: Floats, clips: NDArray[np.intp], scenes: Scene, rng: np.random.Generator
    ) -> Floats:
        settings, layout = self.config.augment, self.train.layout
        if not self.encoder.landmarks:
            sizes = (_ARRAY_NOISE * INPUT_UNIT / np.array(self.encoder.scales)).reshape(poses.shape[2:])
            return np.asarray(poses + sizes * rng.standard_normal(poses.shape, np.float32), np.float32)
        change = random_distortion(self.train.take(clips), poses.shape[1], settings, rng)
        mirrored = change.mirrored & ~self.is_handed[scenes.shows].any(1)
        noise = change.noise * rng.random((len(poses), 1, 1, 1), np.float32)
        normalise.distort(
            poses,
            layout.parent_indices,
            layout.mirror_indices,
            int(up_axis(layout) == 0),
            change.bone_scales,
            mirrored,
            noise,
        )
        return (poses.reshape(len(poses), -1, poses.shape[3]) @ change.matrix).reshape(poses.shape)

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        from torch.nn import functional

        (labels, weights), smoothing = targets, self.config.loss.label_smoothing
        scores = outputs.float().transpose(1, 2)
        return (
            functional.cross_entropy(scores, labels, reduction="none", label_smoothing=smoothing) * weights
        ).sum()

"""Refusing, before any training, data and settings that a gait model cannot use."""

from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from netx_export.errors import InputError

_FOLDERS = "Put walks in train/PERSON/, and other people's in gallery/PERSON/ and probe/PERSON/."
_LEAST_STEPS = {"gaitmixer": 31}
"""Its convolutions reflect 30 frames."""


def check_suits(dataset: Dataset, config: Config) -> None:
    if dataset.task != config.task:
        advice = _FOLDERS if config.task == "gait" else "Leave --model out, or choose a gait model."
        raise InputError(
            f"{dataset.name} holds {dataset.task} data, but {config.model} is for {config.task} data. "
            + advice
        )
    if config.task == "gait":
        _check_settings(config, dataset)
        check_gallery_and_probe(dataset)
        people = set(dataset.split("train").labels)
        if len(people) < 2 or "" in people:
            raise InputError(f"{dataset.name} needs training walks of two or more named people. {_FOLDERS}")
    elif config.gait.wavelet != "none":
        raise InputError(f"--wavelet is for the gait models, and not for {config.model}. Leave it out.")


def check_gallery_and_probe(dataset: Dataset) -> None:
    probes, gallery = dataset.split("probe"), dataset.split("gallery")
    if not len(probes) or not len(gallery):
        raise InputError(
            f"{dataset.name} has {len(gallery)} gallery and {len(probes)} probe walks, and a gait model is "
            f"scored on both. {_FOLDERS}"
        )
    if strangers := sorted(set(probes.labels) - set(gallery.labels)):
        raise InputError(
            f'"{strangers[0]}" of {dataset.name} has probe walks but none in the gallery, so has no rank. '
            "Add one, or remove the person. `identify` deals with strangers."
        )


def _check_settings(config: Config, dataset: Dataset) -> None:
    preprocess, spiking = config.preprocess, config.model == "gait-edge"
    least, signals = _LEAST_STEPS.get(config.model, 4), preprocess.signals
    values = len(dataset.layout.joints) * (signals.shape_channels(dataset.dims) + dataset.dims)
    needs = {
        "--neurons relu, as it does not spike (gait-edge does)": spiking or config.neurons == "relu",
        'a preprocess.signals.shape, such as ["pose"]': bool(signals),
        f"{values} preprocess.signals.means and deviations for these poses, or none": (
            len(signals.means) == len(signals.deviations) in (0, values)
        ),
        "optimiser.consistency = 0": not config.optimiser.consistency,
        "optimiser.sparsity = 0": spiking or not config.optimiser.sparsity,
        "augment.hide = 0": not config.augment.hide,
        "preprocess.frames_per_step = 1": preprocess.frames_per_step == 1,
        f"preprocess.steps of {least} or more": preprocess.steps >= least,
        "preprocess.signals.velocities of 4 or more for its wavelets": (
            not spiking or config.gait.wavelet == "none" or signals.velocities >= 4
        ),
    }
    for need, met in needs.items():
        if not met:
            raise InputError(f"{config.model} needs {need}. Leave that setting out, or change it.")

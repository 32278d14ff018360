"""Refusing, before any training, data and settings that a gait model cannot use."""

from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from netx_export.errors import InputError

FOLDERS = "Put walks in train/PERSON/, and other people's in gallery/PERSON/ and probe/PERSON/."
_LEAST_STEPS = {"gaitmixer": 31}
"""Its convolutions reflect 30 frames."""


def check_training_people(dataset: Dataset) -> None:
    people = set(dataset.split("train").labels)
    if len(people) < 2 or "" in people:
        raise InputError(f"{dataset.name} needs training walks of two or more named people. {FOLDERS}")


def check_gallery_and_probe(dataset: Dataset) -> None:
    probes, gallery = dataset.split("probe"), dataset.split("gallery")
    if not len(probes) or not len(gallery):
        raise InputError(
            f"{dataset.name} has {len(gallery)} gallery and {len(probes)} probe walks, and a gait model is "
            f"scored on both. {FOLDERS}"
        )
    if strangers := sorted(set(probes.labels) - set(gallery.labels)):
        raise InputError(
            f'"{strangers[0]}" of {dataset.name} has probe walks but none in the gallery, so has no rank. '
            "Add one, or remove the person. `identify` deals with strangers."
        )


def check_settings(config: Config) -> None:
    preprocess, spiking = config.preprocess, config.model == "gait-edge"
    least, signals = _LEAST_STEPS.get(config.model, 4), preprocess.signals
    needs = {
        "to be one of the built-in networks, and not a Graph": config.graph is None,
        "--neurons relu, as it does not spike (gait-edge does)": spiking or config.neurons == "relu",
        'a preprocess.signals.shape, such as ["pose"]': bool(signals),
        "preprocess.frames_per_step = 1": preprocess.frames_per_step == 1,
        f"preprocess.steps of {least} or more": preprocess.steps >= least,
        "preprocess.signals.velocities of 4 or more for its wavelets": (
            not spiking or config.gait.wavelet == "none" or signals.velocities >= 4
        ),
    }
    for need, met in needs.items():
        if not met:
            raise InputError(f"{config.model} needs {need}. Leave that setting out, or change it.")

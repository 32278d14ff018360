"""What prediction needs besides the weights. It is stored in a run and in its `.net` file."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from lava_sgn.data.layout import Layout
from lava_sgn.data.marks import Marks
from lava_sgn.data.preprocess import INPUT_BITS, INPUT_UNIT, Preprocess
from netx_export.errors import InputError, check_version

FORMAT_VERSION = 2
Size = Annotated[int, Meta(ge=1, le=1 << 24)]


class InputShape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The shape of the network's integer inputs."""

    steps: Size | None
    """None for a network that takes any number."""
    sites: Size
    channels: Size
    bits: Annotated[int, Meta(ge=0, le=24)] = INPUT_BITS
    """0 for spikes."""

    @property
    def unit(self) -> float:
        """The integer that stands for 1.0."""
        return INPUT_UNIT if self.bits else 1

    @classmethod
    def of_poses(cls, preprocess: Preprocess, layout: Layout, dims: int) -> InputShape:
        return cls(preprocess.steps, len(layout.joints), preprocess.channels(dims))


class Card(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    format_version: int
    model: str
    neurons: str
    task: str
    layout: Layout
    dims: Size
    """The number of values per joint, or of channels in arrays without a skeleton."""
    channels: tuple[str, ...] = ()
    """The titles of those channels, where tables gave them."""
    inputs: InputShape
    preprocess: Preprocess = Preprocess()
    """For skeleton clips: the settings, with what training measured."""
    task_data: dict[str, Any] = {}
    """Whatever else the task keeps, as JSON. See `read_task_data`."""
    gate: dict[str, Any] = {}
    """For clip models: what a clip must show to get a label. See `tasks.gate`."""
    classes: tuple[str, ...] = ()
    score_per_volt: Annotated[float, Meta(gt=0, le=1e30)] = 1.0
    """The factor from the readout's voltage to logits, or to an embedding."""
    data: str = ""
    """The name of the data set that it was trained on."""
    estimator: str = ""
    """The pose estimator that made its training clips from videos."""
    data_digest: str = ""
    """A hash of the training clips' ids, labels and lengths, so that no run is resumed on other data."""
    content_digest: str = ""
    """A hash of their values. Format version 1 has none."""
    protocol: str | None = None
    test_ids: tuple[str, ...] = ()
    test_frames: tuple[int, ...] = ()
    """The clips held out and their lengths, where training made the split."""
    marks: Marks = Marks()
    """Hashes that recognise the held-out and the training clips by their content."""
    typical_frames: Annotated[int, Meta(ge=0, le=1 << 31)] = 0
    """The median length of a training clip."""
    parameters: int = 0
    device: str = ""
    """The device that it was trained on."""
    trained_with_own: tuple[str, ...] = ()
    """Which of loss, task and loop the user gave as code, which a run cannot store."""
    digest: str = ""
    """A hash of the weights and the preprocessing, so that a gallery is used only with its own model."""

    def __post_init__(self) -> None:
        if len(self.test_ids) != len(self.test_frames):
            raise ValueError("test_ids and test_frames differ in length")

    def read_task_data[T](self, record: type[T]) -> T:
        return msgspec.convert(self.task_data, record)

    def with_task_data(self, record: msgspec.Struct) -> Card:
        return msgspec.structs.replace(self, task_data=msgspec.json.decode(msgspec.json.encode(record)))


def read_card(stored: Any, origin: object) -> Card:
    """A Card from its JSON data."""
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(version, int):
        check_version(origin, version, FORMAT_VERSION)
    try:
        return msgspec.convert(_from_version_1(stored) if version == 1 else stored, Card)
    except msgspec.ValidationError as error:
        raise damaged_card(origin, error) from error


def damaged_card(origin: object, problem: object) -> InputError:
    return InputError(f"{origin} has a damaged description: {problem}. Train or export it again.")


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Migrate a card of version 1, which had no input shape, and had gait's fields whatever its task."""
    card = dict(stored, format_version=FORMAT_VERSION)
    of_gait = {key: card.pop(key) for key in ("windows", "unknown_distance") if key in card}
    msgspec.convert(of_gait, _Windows)
    poses = msgspec.convert([card.get(key) for key in ("preprocess", "layout", "dims")], _Poses)
    inputs = msgspec.to_builtins(InputShape.of_poses(*poses))
    return card | {"inputs": inputs, "task_data": of_gait if card.get("task") == "gait" else {}}


class _Windows(msgspec.Struct):
    windows: Size = 1


_Poses = tuple[Preprocess, Layout, int]

"""What the commands return. Each result has typed attributes, and is also the dict that `--json` prints."""

from typing import TYPE_CHECKING, Any, dataclass_transform

ABSENT: Any = object()
"""Marks a key that only some results have. Reading it from the others raises AttributeError."""


@dataclass_transform(kw_only_default=True, eq_default=False)
class Result(dict[str, Any]):
    def __init_subclass__(cls) -> None:
        for name in [name for name, default in vars(cls).items() if default is ABSENT]:
            delattr(cls, name)

    if not TYPE_CHECKING:  # so that mypy reports a misspelt attribute

        def __getattr__(self, name):
            if name not in self:
                raise AttributeError(f"This {type(self).__name__} has no {name}. It has: {', '.join(self)}.")
            return self[name]

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]


class ClassScore(Result):
    precision: float
    recall: float
    f1: float
    clips: int


class Confusion(Result):
    classes: list[str]
    clips: list[list[int]]
    """The number of clips, with a row for each true class and a column for each predicted one."""


class Score(Result):
    """A model's scores on test clips. The task decides which keys are present."""

    clips: int = ABSENT
    interval: list[float] = ABSENT
    """The 95 % confidence interval of the main figure."""
    accuracy: float = ABSENT
    by_class: dict[str, ClassScore] = ABSENT
    confusion: Confusion = ABSENT
    without_copies: Score = ABSENT
    """If some test clips are exact copies of training clips, the scores on the others."""
    f1: float = ABSENT
    precision: float = ABSENT
    recall: float = ABSENT
    frame_accuracy: float = ABSENT
    false_alarms_per_minute: float | None = ABSENT
    delay_s: float | None = ABSENT
    false_alarms: int = ABSENT
    recordings: int = ABSENT
    detections: int = ABSENT
    assumed_fps: float = ABSENT
    detections_by_class: dict[str, ClassScore] = ABSENT
    refused: dict[str, str] = ABSENT
    rank1: float = ABSENT
    rank5: float = ABSENT
    map: float = ABSENT
    gallery_clips: int = ABSENT
    people: int = ABSENT
    by_condition: dict[str, dict[str, float]] = ABSENT
    bone_lengths: Score = ABSENT
    bone_lengths_whitened: Score = ABSENT


class Training(Score):
    """A finished training and its scores. Pass it to any function that takes a model."""

    run: str = ABSENT
    epochs: int = ABSENT
    parameters: int = ABSENT
    seconds: float = ABSENT
    energy_uj: dict[str, float] = ABSENT
    """With an energy budget: what the network costs on training clips."""
    runs: list[Training] = ABSENT
    """With several seeds or folds: each training. The main figure is then their mean."""
    metric: str = ABSENT
    """With several seeds or folds: the name of the main figure."""

    def __fspath__(self) -> str:
        return self.run


class Export(Result):
    format: str
    file: str
    bytes: int
    readout_headroom: float = ABSENT
    score_per_volt: float = ABSENT
    flash_bytes: int = ABSENT
    ram_bytes: int = ABSENT
    quantisation: dict[str, Any] = ABSENT
    """For a NIR file from another tool: how many spikes changed when it was rounded to integers."""

    def __fspath__(self) -> str:
        return self.file


class LayerSpikes(Result):
    name: str
    spikes: int
    neurons: int = ABSENT
    rate: float = ABSENT
    graded: bool = ABSENT
    differing: int = ABSENT


class Simulation(Result):
    backend: str
    clips: int
    runs: int
    """Passes through the network: one for each person of a clip, or window of a walk."""
    steps: int
    seconds: float
    clips_per_s: float
    layers: list[LayerSpikes]
    spikes_file: str | None
    quantisation: dict[str, Any] = ABSENT


class Verification(Result):
    passed: bool
    """Whether there were spikes to compare, and nothing differed."""
    silence: str | None
    """If there were no spikes to compare, the likely cause."""
    backends: list[str]
    clips: int
    values_compared: int
    spikes_compared: int
    spikes_differing: int
    scores_compared: int
    scores_differing: int
    first_difference: dict[str, Any] | None
    layers: list[LayerSpikes]
    quantisation: dict[str, Any] = ABSENT


class Costs(Result):
    """Counts and energy for one clip. docs/energy.md lists every key."""

    model: str
    data: str
    clips: int
    accuracy: float = ABSENT
    rank1: float = ABSENT
    confusion: Confusion = ABSENT
    parameters: int
    spikes: float
    sops: float
    macs: float
    neuron_updates: float
    weight_bytes: int
    energy_uj: dict[str, float]
    """By hardware profile."""
    paper_energy_uj: float
    layers: list[dict[str, Any]]
    fit: dict[str, dict[str, Any]]
    references: list[dict[str, Any]]
    notes: list[str]
    verdict: str = ABSENT
    rival: dict[str, Any] = ABSENT
    interval: list[float] = ABSENT
    by_class: dict[str, ClassScore] = ABSENT
    validation_curve: list[dict[str, float]] = ABSENT
    repeats: dict[str, Any] = ABSENT
    """For a folder of seeds or folds: each of its `runs`, their mean score and energy, and an `interval`."""
    power_uw: dict[str, float] = ABSENT
    idle_power_uw: dict[str, float] = ABSENT
    active_power_uw: dict[str, float] = ABSENT
    steps_per_s: float = ABSENT
    quantisation: dict[str, Any] = ABSENT
    csv: str = ABSENT
    report: str = ABSENT


class Prediction(Result):
    clip: str
    label: str | None
    score: float
    scores: dict[str, float]
    person: int = ABSENT
    start: int = ABSENT
    end: int | None = ABSENT
    start_s: float = ABSENT
    end_s: float | None = ABSENT
    announced: int = ABSENT
    announced_s: float = ABSENT


class Predictions(Result):
    predictions: list[Prediction]
    plot: str = ABSENT
    video: str = ABSENT


class Enrolment(Result):
    gallery: str
    added: int
    removed: list[str]
    people: dict[str, int]
    """The number of enrolled walks of each person."""
    refused: dict[str, str]
    """The clips that were left out, and why."""


class Match(Result):
    clip: str
    person: str | None
    distance: float | None
    refused: str = ABSENT
    """Why the clip was not compared, if it does not show a plausible body walking."""


class Matches(Result):
    matches: list[Match]
    threshold: float
    false_accept_rate: float | None
    """The expected fraction of strangers' walks that get a name. None if the model was not calibrated."""


class Figures(Result):
    clip: str
    figures: list[str]


class Ablation(Result):
    title: str
    paper_data: str
    rows: list[Training]
    table: str


class Demo(Result):
    synthetic: bool
    epochs: int
    net: str
    report: str
    clips: int
    accuracy: float
    energy_uj: dict[str, float]
    paper_energy_uj: float
    verdict: str
    rival: dict[str, Any]
    live: dict[str, Any] = ABSENT
    clips_verified: int
    spikes_compared: int
    spikes_differing: int
    scores_differing: int


class Installation(Result):
    path: str

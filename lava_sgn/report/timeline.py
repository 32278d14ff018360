"""Drawing the actions found in recordings, beside those that a manifest labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from lava_sgn.console import note, printable
from lava_sgn.data.whole import listed_stretches
from lava_sgn.results import Prediction
from lava_sgn.tasks.events import Findings
from netx_export.atomic import replacing
from netx_export.errors import InputError

_MOST_RECORDINGS, _LONGEST_NAME = 12, 40
_TRUE_COLOUR = "#999999"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


class _Bar(NamedTuple):
    label: str
    start: int
    end: int
    person: int | None
    """None for a true stretch."""


def check_picture(path: Path) -> None:
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path} does not name a kind of picture. End it in .png, .svg or .pdf.")


def plot_timelines(recordings: Sequence[Findings], path: Path) -> None:
    """A panel for each recording, with a row for each label."""
    if len(recordings) > _MOST_RECORDINGS:
        note(f"Only the first {_MOST_RECORDINGS} of {len(recordings):,} recordings are drawn.")
    panels = [(one, _bars(one)) for one in recordings[:_MOST_RECORDINGS]]
    heights = [min(0.3 * len({bar.label for bar in bars}), 12) + 1.1 for _, bars in panels]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (recording, bars) in zip(grid, panels, strict=True):
        _draw(axes, recording, bars)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)


def _bars(recording: Findings) -> list[_Bar]:
    def bar(found: Prediction) -> _Bar:
        frames = found.get("start", recording.start), found.get("end", recording.end)
        return _Bar(str(found.label), *frames, found.get("person", 0))

    file = Path(recording.name)
    rows = listed_stretches(file) if file.exists() else []
    rates = [recording.fps or row.about.fps for row in rows]
    truth = [
        _Bar(row.about.label or file.parent.name, *row.frames(fps), None)
        for row, fps in zip(rows, rates, strict=True)
        if fps or not row.in_seconds
    ]
    return truth + [bar(found) for found in recording.predictions if found.label is not None]


def _draw(axes: Axes, recording: Findings, bars: list[_Bar]) -> None:
    labels, fps = list(dict.fromkeys(bar.label for bar in bars)), recording.fps or 1
    people = list(dict.fromkeys(bar.person for bar in bars))
    height, legend = 0.8 / max(len(people), 1), []
    for place, person in enumerate(people):
        colour = _TRUE_COLOUR if person is None else _COLOURS[person % len(_COLOURS)]
        legend.append(Patch(color=colour, label="labelled" if person is None else f"found, person {person}"))
        for row, label in enumerate(labels):
            spans = [
                (bar.start / fps, (bar.end - bar.start) / fps)
                for bar in bars
                if (bar.label, bar.person) == (label, person)
            ]
            axes.broken_barh(spans, (row - 0.4 + place * height, height), color=colour)
    names = [printable(label)[:_LONGEST_NAME] for label in labels]
    axes.set_yticks(range(len(labels)), names, parse_math=False)
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    axes.set(
        xlim=(recording.start / fps, recording.end / fps), xlabel="seconds" if recording.fps else "frame"
    )
    axes.set_title(
        printable(recording.name)[-100:] + ("" if bars else ": nothing found"), fontsize=10, parse_math=False
    )
    axes.grid(axis="x", alpha=0.3)
    if legend:
        axes.legend(handles=legend[:8], loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)

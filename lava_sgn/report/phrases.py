"""Figures and verdicts in words, shared by the terminal and the page."""

from collections.abc import Mapping, Sequence
from typing import Any

from hardware_profiles.records import DESCRIPTIONS

EVENTS = {
    "sops": "Synaptic operations",
    "macs": "Multiply-accumulates",
    "neuron_updates": "Neuron updates",
    "spikes": "Spikes",
    "messages": "Messages and hops",
    "weight_reads": "Weight reads",
    "state_accesses": "State reads and writes",
    "host": "Work on the host",
}
SCORE_NAMES = {"accuracy": "Accuracy", "rank1": "Rank-1"}
ESTIMATE = (
    "Energy is an estimate: counted events times published constants. It leaves out static power and "
    "preprocessing on the host, and memory access unless the profile prices it."
)
FIT_ESTIMATE = "Chip fit is an estimate from published limits, not the result of Intel's compiler."


def figure(value: float) -> str:
    """Three significant digits, or the whole number if it has more."""
    if value >= 99.95 or not value:
        return f"{value:,.0f}"
    return f"{value:.{2 - int(f'{value:.2e}'.partition('e')[2])}f}"


def short(value: float, unit: str = "") -> str:
    """With an SI prefix, as in 1.25 M."""
    for prefix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= size * 0.9995:
            return f"{figure(value / size)} {prefix}{unit}"
    return f"{value:.0f} {unit}".strip()


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def score(model: Mapping[str, Any]) -> tuple[str, str] | None:
    """The name and value of the model's score, if its clips had labels."""
    return next(((name, percent(model[key])) for key, name in SCORE_NAMES.items() if key in model), None)


def interval(model: Mapping[str, Any]) -> str:
    low, high = model["interval"]
    return f"95 % interval {100 * low:.1f} to {percent(high)}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def chips_shown(result: Mapping[str, Any]) -> dict[str, Any]:
    """The fit on each chip that was asked for, and then on the two Loihis."""
    names = (*result["hardware"], "loihi", "loihi2")
    return {name: result["fit"][name] for name in names if name in result["fit"]}


def verdict(fit: Mapping[str, Any]) -> str:
    if fit["problems"] or not fit["cores"]:
        return "Does not fit"
    size = plural(fit["chips"], "chip")
    return f"{size} and a host" if fit["on_host"] else size


def host_work(fit: Mapping[str, Any]) -> list[str]:
    """Each operation that the chip lacks, and the layers that need it."""
    return [
        f"{DESCRIPTIONS[operation]} ({', '.join(names) if len(names) < 4 else plural(len(names), 'layer')})"
        for operation, names in fit["on_host"].items()
    ]


def trouble(layer: Mapping[str, Any]) -> str:
    """What makes a layer dead or saturated."""
    key, what = {
        "dead": ("silent_neurons", "never fired"),
        "saturated": ("saturated_neurons", "fired at nine steps in ten or more"),
    }[layer["state"]]
    share = percent(layer[key] / layer["neurons"])
    return f'"{layer["name"]}" is {layer["state"]}: {share} of its neurons {what}.'


def precision(model: Mapping[str, Any]) -> str:
    neurons = {"slayer": "integer LIF", "float": "float LIF", "relu": "ReLU"}.get(model["built_from"])
    kind = neurons if model["spikes"] or model["built_from"] == "relu" else None
    return ", ".join(filter(None, (model["architecture"], kind, f"{model['weight_bits']}-bit weights")))

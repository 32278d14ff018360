"""Numbers and verdicts as text, shared by the terminal and the HTML report."""

from collections.abc import Mapping, Sequence
from typing import Any

from hardware_profiles.records import DESCRIPTIONS
from lava_sgn.console import plural as plural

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
SCORE_NAMES = {"f1": "F1", "accuracy": "Accuracy", "rank1": "Rank-1"}
ESTIMATE = (
    "Energy is an estimate: counted events times published constants. It leaves out static power and "
    "preprocessing on the host, and memory access unless the profile prices it."
)
POWER = (
    "Power is for one person. Idle is the time outside every labelled action, and active the time inside one."
)
FIT_ESTIMATE = "Chip fit is an estimate from published limits, not the result of Intel's compiler."


def figure(value: float) -> str:
    """Format with three significant digits, or as an integer if that has more."""
    if value >= 99.95 or not value:
        return f"{value:,.0f}"
    return f"{value:.{2 - int(f'{value:.2e}'.partition('e')[2])}f}"


def short(value: float, unit: str = "") -> str:
    """Format with an SI prefix, as in 1.25 M."""
    for prefix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= size * 0.9995:
            return f"{figure(value / size)} {prefix}{unit}"
    return f"{value:.0f} {unit}".strip()


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def score(model: Mapping[str, Any]) -> tuple[str, str] | None:
    """The name and value of the model's score, if its clips had labels."""
    return next(
        ((name, score_value(key, model[key])) for key, name in SCORE_NAMES.items() if key in model), None
    )


def score_beside(other: Mapping[str, Any], model: Mapping[str, Any]) -> str:
    """The score of `other` in the metric that `model` is judged by."""
    key = next((key for key in SCORE_NAMES if key in model), "")
    return score_value(key, other[key]) if key in other else "-"


def score_value(key: str, value: float) -> str:
    return f"{value:.2f}" if key == "f1" else percent(value)


def unit_counted(model: Mapping[str, Any]) -> str:
    """What the counts and `energy_uj` refer to: a clip or a recording."""
    return "recording" if "power_uw" in model else "clip"


def detection(model: Mapping[str, Any]) -> list[str]:
    """A detector's figures besides F1. False alarms need idle time, and a delay needs a detection."""
    alarms, delay = model.get("false_alarms_per_minute"), model.get("delay_s")
    facts = [f"{key} {percent(model[key])}" for key in ("precision", "recall") if key in model]
    facts += [] if alarms is None else [f"{alarms:.1f} false alarms a minute"]
    return facts + ([] if delay is None else [f"announced after {delay:.2f} s"])


def power_rows(result: Mapping[str, Any]) -> list[list[str]]:
    """For each profile: its name, and the mean, idle and active power."""
    states = [result.get(key, {}) for key in ("power_uw", "idle_power_uw", "active_power_uw")]
    return [[name, *(figure(state[name]) if state else "-" for state in states)] for name in states[0]]


def interval(model: Mapping[str, Any]) -> str:
    low, high = model["interval"]
    return f"95 % interval {100 * low:.1f} to {percent(high)}"


def repeat_title(result: Mapping[str, Any]) -> str:
    return f"{plural(len(result['repeats']['runs']), 'run')} of {result['repeats']['name']}"


def repeat_score(result: Mapping[str, Any]) -> str:
    """A sentence on the mean over the seeds or folds. It is empty if the clips had no labels."""
    repeats = result["repeats"]
    if not (mean := score(repeats)):
        return ""
    return f"{mean[0]} is {mean[1]} on average" + (
        f" ({interval(repeats)})." if "interval" in repeats else "."
    )


def repeat_table(result: Mapping[str, Any], profiles: Sequence[str]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each seed or fold. The last row is their mean."""
    repeats = result["repeats"]
    key, unit = ("power_uw", "uW") if "power_uw" in repeats else ("energy_uj", "uJ")
    header = ["run", f"{unit_counted(result)}s", (score(repeats) or ("score",))[0]]
    rows = [
        [
            *((run["run"], f"{run['clips']:,}") if "run" in run else ("mean", "")),
            score_beside(run, repeats),
            *(figure(run[key][name]) for name in profiles),
        ]
        for run in (*repeats["runs"], repeats)
    ]
    return [*header, *(f"{name} {unit}" for name in profiles)], rows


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
    """A sentence on why a layer counts as dead or saturated."""
    key, what = {
        "dead": ("silent_neurons", "never fired"),
        "saturated": ("saturated_neurons", "fired in 90 % of the steps or more"),
    }[layer["state"]]
    share = percent(layer[key] / layer["neurons"])
    return f'"{layer["name"]}" is {layer["state"]}: {share} of its neurons {what}.'


def precision(model: Mapping[str, Any]) -> str:
    neurons = {"slayer": "integer LIF", "float": "float LIF", "relu": "ReLU"}.get(model["built_from"])
    kind = neurons if model["spikes"] or model["built_from"] == "relu" else None
    return ", ".join(filter(None, (model["architecture"], kind, f"{model['weight_bits']}-bit weights")))

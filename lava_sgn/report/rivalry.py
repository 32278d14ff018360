"""Text that compares a spiking network with its non-spiking rival, for the terminal, JSON and the report."""

from collections.abc import Mapping
from typing import Any

from lava_sgn.report.phrases import figure, listed, percent, score

HOW_TO_TRAIN = "To compare with a trained one, run this command, and give its run as --reference:"
_CLOSE = 0.9
"""If spiking costs more than this fraction of the rival's energy, the saving is too small to be a win."""
Figures = Mapping[str, Any]


def state_verdict(result: Figures, rival: Figures) -> str:
    return f"{headline(result, rival)} {compare(result, rival)}"


def headline(result: Figures, rival: Figures) -> str:
    is_close = any(own > _CLOSE * other for own, other in _pair_costs(result, rival).values())
    outcome = "loses on" if rival["spiking_loses"] else "saves little" if is_close else "wins on"
    return f"Spiking {outcome} energy{'' if rival['model'] else ', by an estimate'}."


def _pair_costs(result: Figures, rival: Figures) -> dict[str, tuple[float, float]]:
    key = "power_uw" if "power_uw" in rival else "energy_uj"
    return {name: (result[key][name], other) for name, other in rival[key].items()}


def compare(result: Figures, rival: Figures) -> str:
    """Say under which profiles the rival is cheaper, and give both networks' scores."""
    cheaper = rival["spiking_loses"]
    others = [name for name in rival["energy_uj"] if name not in cheaper]
    costs = [
        f"{than} under {listed(names)}" for than, names in (("less", cheaper), ("more", others)) if names
    ]
    energy = f"A network without spikes {'costs' if rival['model'] else 'would cost'} {', and '.join(costs)}."
    own, other = score(result), score(rival)
    if own is None:
        return energy
    without = f"{other[1]} without" if other else "unknown without"
    return f"{energy} {own[0]} is {own[1]} with spikes, and {without}."


def energy_rows(result: Figures) -> list[tuple[str, str, str, str]]:
    """For each profile: its name, both energies or powers, and their ratio."""
    return [
        (name, figure(own), figure(other), f"{figure(own / other)} times as much" if other else "-")
        for name, (own, other) in _pair_costs(result, result["rival"]).items()
    ]


def describe_rival(result: Figures) -> str:
    """Say what the rival is, and whether its score holds at the spiking network's precision."""
    rival, same = result["rival"], "Each profile prices both networks at the same precision."
    if rival["model"] is None:
        form = "that runs at every step" if "power_uw" in rival else "that sees the clip once"
        return (
            f"The rival was not trained. It is estimated from the same layers, as a ReLU network {form}, "
            "with the same share of zero weights, and with half of its activations assumed to be zero. A "
            f"smaller network may do as well for less. {same}"
        )
    if "accuracy_8_bit" in rival:
        return (
            f"The rival is {rival['model']}, a ReLU network that sees the clip once. {same} With its weights "
            f"and activations rounded to 8 bits, it scores {percent(rival['accuracy_8_bit'])}."
        )
    return (
        f"The rival is {rival['model']}. {same} Its weights were not rounded, so its score at 8 bits is "
        "unknown."
    )

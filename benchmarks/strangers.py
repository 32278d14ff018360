"""How many strangers a gait model names, and how many enrolled people, by the size of the gallery.

python benchmarks/strangers.py DATA MODEL... [--false-accept-rate SHARE] [--protocol validation]

Each gallery is a random choice of DATA's gallery people, with all their gallery walks. The probes of the
others are the strangers'. The threshold is the one that `identify` would set for that gallery.
"""

import argparse

import numpy as np
from scipy.spatial.distance import cdist

from lava_sgn.stored.model import tested_clips
from lava_sgn.tasks.gait.embedding import embed, open_gait_model
from lava_sgn.tasks.gait.matching import choose_threshold

SIZES = (1, 2, 5, 10, 25)
GALLERIES = 400


def measure_rates(path, data, false_accept_rate=None, protocol=None, sizes=SIZES):
    """By size: the threshold, the share of strangers named, and of the enrolled rightly and wrongly."""
    model = open_gait_model(path)
    walks = tested_clips(model.load(data, protocol))
    embeddings, reasons = embed(model, walks)
    gallery, probes = (walks.splits == "gallery") & (reasons == ""), walks.splits == "probe"
    enrolled, people, walkers = embeddings[gallery], walks.labels[gallery], walks.labels[probes]
    distances, names, rng = cdist(embeddings[probes], enrolled), np.unique(people), np.random.default_rng(0)
    rates = {}
    for size in (size for size in sizes if size < len(names)):
        thresholds, strangers, right, wrong = [], [], [], []
        for _ in range(GALLERIES):
            chosen = np.isin(people, rng.choice(names, size, replace=False))
            threshold, _ = choose_threshold(model, enrolled[chosen], people[chosen], None, false_accept_rate)
            named = distances[:, chosen].min(1) <= threshold
            own = people[chosen][distances[:, chosen].argmin(1)] == walkers
            known = np.isin(walkers, people[chosen])
            thresholds.append(threshold)
            strangers.extend(named[~known])
            right.extend((named & own)[known])
            wrong.extend((named & ~own)[known])
        rates[size] = tuple(float(np.mean(values)) for values in (thresholds, strangers, right, wrong))
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--false-accept-rate", type=float)
    parser.add_argument("--protocol")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    given = parser.parse_args()
    print("| Model | People enrolled | Threshold | Strangers named, % | Enrolled: rightly, % | Wrongly, % |")
    print("|---|---:|---:|---:|---:|---:|")
    for path in given.models:
        rates = measure_rates(path, given.data, given.false_accept_rate, given.protocol, given.sizes)
        for size, (threshold, *shares) in rates.items():
            print(f"| {path} | {size} | {threshold:.3f} |", *(f"{100 * share:.1f} |" for share in shares))


if __name__ == "__main__":
    main()

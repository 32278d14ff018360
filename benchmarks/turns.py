"""Timing contenders side by side, and printing what was found."""

import argparse
import itertools
import json
import statistics
import sys
import time
from pathlib import Path

TURN_SECONDS = 0.3


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure there")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="for one thread on a busy machine",
    )


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def timed(function, clock):
    """A contender that is timed whole."""

    def run():
        started = clock()
        function()
        return clock() - started

    return run


def take_turns(contenders, rounds):
    """The seconds of a call, for each contender and round. A contender returns the seconds that count.

    They take turns, so that other load on the machine affects all alike. The first call of a turn has cold
    caches and is dropped, unless it alone fills the turn.
    """
    seconds = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            calls = [run()]
            while sum(calls) < TURN_SECONDS:
                calls.append(run())
            seconds[name].append(statistics.mean(calls[1:] or calls))
    return seconds


def find_fastest(seconds, prefix):
    names = [name for name in seconds if name.startswith(prefix)]
    return min(names, key=lambda name: statistics.median(seconds[name]), default=None)


def compare(theirs, ours, in_turns=True):
    """How many times as fast we are: the median of the rounds, and the lowest and the highest.

    If the two did not take turns, each round of theirs is set against each of ours.
    """
    pairs = zip(theirs, ours, strict=True) if in_turns else itertools.product(theirs, ours)
    ratios = [slow / fast for slow, fast in pairs]
    return {"median": statistics.median(ratios), "lowest": min(ratios), "highest": max(ratios)}


def format_figure(figure) -> str:
    if isinstance(figure, dict):
        return "{} ({} to {})".format(
            *(format_figure(figure[key]) for key in ("median", "lowest", "highest"))
        )
    if isinstance(figure, float):
        return f"{figure:,.0f}" if figure >= 100 else f"{figure:#.3g}"
    return "" if figure is None else str(figure)


def format_table(title, columns) -> str:
    """`columns` maps a heading to its figures by the name of their row."""
    rows = dict.fromkeys(
        row for figures in sorted(columns.values(), key=len, reverse=True) for row in figures
    )
    lines = [[title, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[row, *(format_figure(figures.get(row)) for figures in columns.values())] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def report(title, names, measure, options) -> None:
    """`measure(name)` returns a column of the table. The file is rewritten after each."""
    columns = {}
    for name in names:
        columns[name] = measure(name)
        if options.json:
            options.json.write_text(json.dumps(columns, indent=1))
    print(format_table(title, columns), end="\n\n", flush=True)

"""Time every command and its Python function, on tiny data and on ten times the usual size.

    python benchmarks/commands.py [--sizes tiny large] [--only NAME ...]

Nothing was tuned on this data: a skeleton of 23 joints, clips of about 137 frames, and 11 steps. A command's
time includes starting Python; a function's is that of a call once its libraries are loaded. "Silence" is the
longest time for which the command printed nothing.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import lava_sgn

JOINTS, FRAMES, CLASSES = 23, 137, 7
SIZES = {"tiny": (28, 8), "large": (14_840, 1_240)}  # clips, as ten NW-UCLAs, and walkers, as ten KGBDs
STEPS = {"preprocess.steps": 11}
NARROW = STEPS | {"signal.channels": [8, 16]}


def write_data(clips, walkers):
    rng = np.random.default_rng(0)
    parents = [-1] + [int(rng.integers(max(joint - 4, 0), joint)) for joint in range(1, JOINTS)]
    layout = f"joints = {json.dumps([f'j{joint}' for joint in range(JOINTS)])}\nparents = {parents}\n"
    body = rng.normal((0, 0, 3), 0.3, (JOINTS, 3))
    sways = rng.normal(0, 0.1, (max(CLASSES, walkers), JOINTS, 3))
    noise = rng.normal(0, 0.01, (10_000, JOINTS, 3))

    def save(file, kind, frames):
        wave = 1 + np.sin(np.arange(frames) / 9 + rng.uniform(0, 6))[:, None, None]
        poses = body + wave * sways[kind] + noise.take(rng.integers(len(noise), size=frames), 0)
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        np.save(file, poses.astype(np.float32))

    for clip in range(clips):
        save(f"clips/{clip % CLASSES}/{clip}.npy", clip % CLASSES, FRAMES + int(rng.integers(-30, 30)))
    for person, walk in np.ndindex(walkers, 5):
        split = "train" if person < 0.6 * walkers else "gallery" if walk < 3 else "probe"
        save(f"walks/{split}/{person}/{walk}.npy", person, FRAMES)
    save("recording.npy", 0, 10 * clips)
    for folder in ("clips", "walks"):
        Path(folder, "layout.toml").write_text(layout)


def jobs(door):
    """name: (command, arguments, keywords). Each door writes files of its own; both read the first's."""
    once = {"epochs": 1}
    twin = {"model": "signal-sgn", "settings": NARROW} | once
    return {
        "inspect": ("inspect", ["clips"], {}),
        "train": ("train", ["clips"], {"out": f"{door}/run", "settings": STEPS} | once),
        "export": ("export", ["command/run"], {"out": f"{door}/edge.net"}),
        "evaluate": ("evaluate", ["command/edge.net", "clips"], {}),
        "evaluate a run": ("evaluate", ["command/run", "clips"], {}),
        "simulate": ("simulate", ["command/edge.net", "clips"], {"save_spikes": f"{door}/spikes.npz"}),
        "verify": ("verify", ["command/run", "clips"], {}),
        "profile": ("profile", ["command/edge.net", "clips"], {"html": f"{door}/report.html"}),
        "predict": ("predict", ["command/edge.net", "clips"], {}),
        "predict windows": ("predict", ["command/edge.net", "recording.npy"], {"window": FRAMES}),
        "explain": ("explain", ["command/edge.net", "recording.npy"], {"out": f"{door}/figures"}),
        "train signal-sgn": ("train", ["clips"], {"out": f"{door}/twin"} | twin),
        "evaluate signal-sgn": ("evaluate", ["command/twin", "clips"], {}),
        "ablate": (
            "ablate",
            ["clips"],
            {"out": f"{door}/table", "table": 2, "rows": [1], "settings": NARROW} | once,
        ),
        "profile a float run": ("profile", ["command/table/row-1", "clips"], {}),
        "train gait": ("train", ["walks"], {"out": f"{door}/gait"} | once),
        "export gait": ("export", ["command/gait"], {"out": f"{door}/gait.net"}),
        "evaluate gait": ("evaluate", ["command/gait.net", "walks"], {}),
        "enrol": ("enrol", ["command/gait.net", "walks"], {"gallery": f"{door}/people"}),
        "identify": ("identify", ["command/gait.net", "walks/probe"], {"gallery": "command/people"}),
        "demo": ("demo", ["clips"], {"out": f"{door}/demo"} | once),
    }


def as_flags(keywords):
    for key, value in keywords.items():
        if key == "settings":
            yield from (f"--set={name}={setting}" for name, setting in value.items())
        elif key == "rows":
            yield from (f"--row={row}" for row in value)
        else:
            yield f"--{key.replace('_', '-')}={value}"


def time_command(command, arguments, keywords):
    line = [sys.executable, "-m", "lava_sgn", command, *arguments, *as_flags(keywords)]
    times, said = [time.perf_counter()], []
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        for text in process.stderr:
            times.append(time.perf_counter())
            said.append(text)
    times.append(time.perf_counter())
    if process.returncode:
        sys.exit("".join(said))
    return {"command_s": round(times[-1] - times[0], 2), "silence_s": round(np.diff(times).max(), 1)}


def time_function(command, arguments, keywords):
    function, started = getattr(lava_sgn, command), time.perf_counter()
    with contextlib.redirect_stderr(io.StringIO()):
        function(*arguments, **keywords)
    return {"function_s": round(time.perf_counter() - started, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", choices=jobs(""), help="later jobs need earlier ones' files")
    options = parser.parse_args()
    for size in ["warm-up", *options.sizes]:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["LAVA_SGN_CACHE"] = str(Path(scratch, "cache"))
            write_data(*SIZES.get(size, SIZES["tiny"]))
            for name in options.only or jobs(""):
                if size == "warm-up":
                    time_function(*jobs("command")[name])
                    continue
                row = time_command(*jobs("command")[name]) | time_function(*jobs("function")[name])
                print(json.dumps({"size": size, "job": name} | row), flush=True)


if __name__ == "__main__":
    main()

"""Time every command and its Python function, on tiny data and on ten times the usual size.

Nothing was tuned on this data: a skeleton of 23 joints in clips of about 137 frames and 11 steps, arrays of
37 channels, and recordings. A command's time includes starting Python; a function's is that of a call once
its libraries are loaded. "Silence" is the longest time for which the command printed nothing. `poses` is
timed if LAVA_SGN_DATA has a folder `videos`.
"""

import argparse
import contextlib
import io
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

import lava_sgn
from benchmarks import cases, turns
from benchmarks.cases import CLASSES, FRAMES
from lava_sgn.config import as_table
from lava_sgn.data.synthetic import write_recordings

# size: (clips, walkers, recordings, videos). The large one is ten times NW-UCLA and KGBD.
SIZES = {"tiny": (28, 8, 4, 1), "large": (14_840, 1_240, 200, 10)}
VIDEOS = sorted(Path(os.environ.get("LAVA_SGN_DATA", "none"), "videos").resolve().rglob("*.mp4"))
STEPS = {"preprocess.steps": 11}
NARROW = STEPS | {"signal.channels": [8, 16]}


def write_data(clips, walkers, recordings, videos):
    puppet = cases.Puppet(max(CLASSES, walkers))
    puppet.write_clips(Path("clips"), clips)
    for person, walk in np.ndindex(walkers, 5):
        split = "train" if person < 0.6 * walkers else "gallery" if walk < 3 else "probe"
        puppet.save(Path(f"walks/{split}/{person}/{walk}.npy"), person, FRAMES)
    Path("walks/layout.toml").write_text(puppet.layout)
    puppet.save(Path("recording.npy"), 0, 10 * clips)
    cases.write_arrays(Path("arrays"), clips)
    write_recordings("stream", recordings)
    Path("recurrent.toml").write_bytes(
        msgspec.toml.encode({"graph": as_table(cases.recurrent_graph().architecture())})
    )
    Path("videos").mkdir()
    for video in VIDEOS[:videos]:
        shutil.copy(video, "videos")


def jobs(out):
    """name: (command, arguments, keywords). Outputs go to `out`, and inputs come from "command"."""
    once = {"epochs": 1}
    twin = {"model": "signal-sgn", "settings": NARROW} | once
    arrays = {"layout": "none"} | once
    poses = {"poses": ("poses", ["videos"], {"out": f"{out}/poses"})} if VIDEOS else {}
    return poses | {
        "inspect": ("inspect", ["clips"], {}),
        "train": ("train", ["clips"], {"out": f"{out}/run", "settings": STEPS} | once),
        "export": ("export", ["command/run"], {"out": f"{out}/edge.net"}),
        "evaluate": ("evaluate", ["command/edge.net", "clips"], {}),
        "evaluate a run": ("evaluate", ["command/run", "clips"], {}),
        "simulate": ("simulate", ["command/edge.net", "clips"], {"save_spikes": f"{out}/spikes.npz"}),
        "verify": ("verify", ["command/run", "clips"], {}),
        "export NIR": ("export", ["command/run"], {"out": f"{out}/edge.nir"}),
        "evaluate NIR": ("evaluate", ["command/edge.nir", "clips"], {}),
        "export C": ("export", ["command/run"], {"out": f"{out}/c", "format": "c"}),
        "simulate in C": ("simulate", ["command/edge.net", "clips"], {"backend": "c"}),
        "profile": ("profile", ["command/edge.net", "clips"], {"html": f"{out}/report.html"}),
        "predict": ("predict", ["command/edge.net", "clips"], {}),
        "predict windows": ("predict", ["command/edge.net", "recording.npy"], {"window": FRAMES}),
        "explain": ("explain", ["command/edge.net", "recording.npy"], {"out": f"{out}/figures"}),
        "train 2 seeds": ("train", ["clips"], {"out": f"{out}/seeds", "seeds": 2, "settings": STEPS} | once),
        "train 2 folds": ("train", ["clips"], {"out": f"{out}/folds", "folds": 2, "settings": STEPS} | once),
        "train arrays": ("train", ["arrays"], {"out": f"{out}/arrays"} | arrays),
        "evaluate arrays": ("evaluate", ["command/arrays", "arrays"], {}),
        "train recurrent": (
            "train",
            ["arrays"],
            {"out": f"{out}/loop", "config": "recurrent.toml"} | arrays,
        ),
        "export recurrent": ("export", ["command/loop"], {"out": f"{out}/loop.net"}),
        "evaluate recurrent": ("evaluate", ["command/loop.net", "arrays"], {}),
        "train live": ("train", ["stream"], {"out": f"{out}/live"} | once),
        "export live": ("export", ["command/live"], {"out": f"{out}/live.net"}),
        "evaluate live": ("evaluate", ["command/live.net", "stream"], {}),
        "predict live": ("predict", ["command/live.net", "stream/recordings"], {}),
        "profile live": ("profile", ["command/live.net", "stream"], {}),
        "train signal-sgn": ("train", ["clips"], {"out": f"{out}/twin"} | twin),
        "evaluate signal-sgn": ("evaluate", ["command/twin", "clips"], {}),
        "ablate": (
            "ablate",
            ["clips"],
            {"out": f"{out}/table", "table": 2, "rows": [1], "settings": NARROW} | once,
        ),
        "profile a float run": ("profile", ["command/table/row-1", "clips"], {}),
        "train gait": ("train", ["walks"], {"out": f"{out}/gait"} | once),
        "export gait": ("export", ["command/gait"], {"out": f"{out}/gait.net"}),
        "evaluate gait": ("evaluate", ["command/gait.net", "walks"], {}),
        "enrol": ("enrol", ["command/gait.net", "walks"], {"gallery": f"{out}/people"}),
        "identify": ("identify", ["command/gait.net", "walks/probe"], {"gallery": "command/people"}),
        "demo": ("demo", ["clips"], {"out": f"{out}/demo"} | once),
    }


def as_flags(keywords):
    for key, value in keywords.items():
        if key == "settings":
            yield from (f"--set={name}={setting}" for name, setting in value.items())
        elif key == "rows":
            yield from (f"--row={row}" for row in value)
        else:
            yield f"--{key.replace('_', '-')}={value}"


def count_cpu_seconds():
    """Of this process and of its children that have ended."""
    return sum(
        sum(resource.getrusage(whose)[:2]) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )


def time_command(clock, command, arguments, keywords):
    line = [sys.executable, "-m", "lava_sgn", command, *arguments, *as_flags(keywords)]
    started, times, said = clock(), [time.perf_counter()], []
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        for text in process.stderr:
            times.append(time.perf_counter())
            said.append(text)
    if process.returncode:
        sys.exit("".join(said))
    return {"command": clock() - started, "silence": float(np.diff([*times, time.perf_counter()]).max())}


def time_function(clock, command, arguments, keywords):
    with contextlib.redirect_stderr(io.StringIO()):
        return {"function": turns.timed(partial(getattr(lava_sgn, command), *arguments, **keywords), clock)()}


def measure(size, names, clock):
    """The command and the function each have a cache of their own, so that both parse the clips once."""
    for name in names:
        if size == "warm-up":
            time_function(clock, *jobs("command")[name])
            continue
        row = {}
        for out, run in (("command", time_command), ("function", time_function)):
            os.environ["LAVA_SGN_CACHE"] = str(Path(out, "cache").resolve())
            row |= run(clock, *jobs(out)[name])
        turns.say(f"{size}, {name}: {', '.join(f'{key} {value:.2f}' for key, value in row.items())}")
        yield name, row


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", choices=jobs(""), help="later jobs need earlier ones' files")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure there")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    options = parser.parse_args()
    clock, home, columns = count_cpu_seconds if options.cpu_time else time.perf_counter, Path.cwd(), {}
    for size in ["warm-up", *options.sizes]:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["LAVA_SGN_CACHE"] = str(Path(scratch, "cache"))
            write_data(*SIZES.get(size, SIZES["tiny"]))
            for name, row in measure(size, options.only or jobs(""), clock):
                for key, seconds in row.items():
                    columns.setdefault(f"{size}: {key}", {})[name] = round(seconds, 2)
            os.chdir(home)
    if options.json:
        options.json.write_text(json.dumps(columns, indent=1))
    print(turns.format_table("Seconds", columns))


if __name__ == "__main__":
    main()

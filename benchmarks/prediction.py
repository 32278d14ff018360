"""How long `predict` takes: the whole command on one clip, and one window or frame of a live feed.

    python benchmarks/prediction.py MODEL.net CLIP

Processor time is given beside the clock's, since only the second grows on a busy machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice

from lava_sgn import Monitor, predict_live
from lava_sgn.data.load import load_clips
from lava_sgn.stored import open_model

WINDOWS, FRAMES = 1000, 30_000


def whole_command(model: str, clip: str) -> tuple[float, float]:
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(
        [sys.executable, "-m", "lava_sgn", "predict", model, clip], check=True, capture_output=True
    )
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def live_window(model: str, lines: list[str], hop: int) -> dict[str, float]:
    """Includes parsing the `hop` new lines that each window needs."""
    feed = predict_live(model, cycle(lines), window=40, hop=hop, always_label=True)
    next(feed)
    start, before = time.perf_counter(), time.process_time()
    count = len(list(islice(feed, WINDOWS)))
    wall_s, cpu_s = time.perf_counter() - start, time.process_time() - before
    return {"wall_ms": round(1000 * wall_s / count, 2), "cpu_ms": round(1000 * cpu_s / count, 2)}


def live_frame(model: str, frames: list) -> dict[str, float]:
    """A live model's mean time for a frame, whether or not it completes a step."""
    monitor = Monitor(model)
    for frame in frames[:100]:  # which loads the kernels
        monitor.push(json.loads(frame) if isinstance(frame, str) else frame)
    start, before = time.perf_counter(), time.process_time()
    for frame in islice(cycle(frames), FRAMES):
        monitor.push(json.loads(frame) if isinstance(frame, str) else frame)
    wall_s, cpu_s = time.perf_counter() - start, time.process_time() - before
    return {"wall_us": round(1e6 * wall_s / FRAMES, 1), "cpu_us": round(1e6 * cpu_s / FRAMES, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("clip")
    options = parser.parse_args()
    # The very first run compiles the kernels; the median leaves it out.
    runs = [whole_command(options.model, options.clip) for _ in range(7)]
    wall_s, cpu_s = (round(statistics.median(column), 2) for column in zip(*runs, strict=True))
    card = open_model(options.model).own_card
    poses = load_clips([options.clip], card.layout).tracks(0)[0]
    lines = [json.dumps(pose.tolist()) for pose in poses]
    if card.model == "live":
        live = {"array": live_frame(options.model, list(poses)), "json": live_frame(options.model, lines)}
    else:
        live = {f"live_hop_{hop}": live_window(options.model, lines, hop) for hop in (1, 10)}
    print(json.dumps({"command": {"wall_s": wall_s, "cpu_s": cpu_s}, **live}))


if __name__ == "__main__":
    main()

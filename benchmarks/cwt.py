"""The CWT of one training batch, in torch and in PyWavelets, on the same number of cores.

The batch is 64 windows of 20 joints in 3D: 3,840 signals of 59 frames, at 16 scales, in float32. PyWavelets
runs with each of its two methods, split over a pool of processes if there are several cores, and its
faster method counts. Building our matrix, which is done once for a model, is timed apart.
"""

import argparse
import json
import multiprocessing
import statistics
import time
from functools import partial

import numpy as np
import pywt
import torch

from lava_sgn.models.wavelet_stream import SCALES, Cwt

WAVELETS = ("morl", "mexh", "gaus1", "shan1.5-1.0", "cmor1.5-1.0")
SIGNALS, FRAMES = 64 * 20 * 3, 59


def seconds(run, cores=1):
    """On one core, CPU time, which other programs disturb less."""
    clock = time.process_time if cores == 1 else time.perf_counter
    started = clock()
    run()
    return clock() - started


def theirs(signals, wavelet, method):
    return pywt.cwt(signals, SCALES, wavelet, method=method)[0]


def compare(wavelet, signals, spread, cores, rounds):
    built = seconds(partial(Cwt, wavelet, FRAMES))
    cwt, pieces = Cwt(wavelet, FRAMES), np.array_split(signals, cores)
    contenders = {"torch": partial(cwt, torch.from_numpy(signals))}
    for method in ("conv", "fft"):
        contenders[method] = partial(spread, partial(theirs, wavelet=wavelet, method=method), pieces)
    expected = theirs(signals.astype(np.float64), wavelet, "conv").transpose(1, 0, 2)
    parts = contenders["torch"]().numpy()
    error = np.abs(parts[:, 0] + (1j * parts[:, 1] if parts.shape[1] == 2 else 0) - expected).max()
    # They take turns, so that other load on the machine affects all alike.
    turns = [[seconds(run, cores) for run in contenders.values()] for _ in range(rounds)]
    ours, conv, fft = (statistics.median(column) for column in zip(*turns, strict=True))
    return {
        "wavelet": wavelet,
        "cores": cores,
        "torch_ms": round(1e3 * ours, 2),
        "pywt_conv_ms": round(1e3 * conv, 1),
        "pywt_fft_ms": round(1e3 * fft, 1),
        "times_as_fast": round(min(conv, fft) / ours, 1),
        "matrix_ms": round(1e3 * built, 1),
        "largest_difference": float(f"{error:.2g}"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(options.cores)
    signals = np.random.default_rng(0).standard_normal((SIGNALS, FRAMES), np.float32)
    with multiprocessing.get_context("spawn").Pool(options.cores) as pool:
        spread = pool.map if options.cores > 1 else lambda run, pieces: run(pieces[0])
        for wavelet in WAVELETS:
            print(json.dumps(compare(wavelet, signals, spread, options.cores, options.rounds)), flush=True)


if __name__ == "__main__":
    main()

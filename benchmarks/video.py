"""How fast poses are estimated, in what share of the frames, and what the estimator's networks cost.

    python benchmarks/video.py FOLDER

Speed is frames for each second of processor time, decoding included, and so holds for each core.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.schema_py_generated import BuiltinOperator, ModelT

from lava_sgn.data.video import is_video
from lava_sgn.data.video.blazepose import BlazePose
from lava_sgn.data.video.estimate import estimate_each
from lava_sgn.data.video.weights import load_weights


def count_macs(model: bytes) -> int:
    """One for each weight of a convolution at each place of its output, zeros included."""
    unpacked, macs = ModelT.InitFromPackedBuf(model, 0), 0
    graph = unpacked.subgraphs[0]
    for operator in graph.operators:
        code = unpacked.operatorCodes[operator.opcodeIndex]
        kind = max(code.builtinCode, code.deprecatedBuiltinCode)
        if kind in (BuiltinOperator.CONV_2D, BuiltinOperator.DEPTHWISE_CONV_2D):
            weights, output = (
                graph.tensors[index].shape for index in (operator.inputs[1], operator.outputs[0])
            )
            macs += math.prod(weights.tolist()) * math.prod(output[1:3].tolist())
    return macs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    videos = sorted(filter(is_video, parser.parse_args().folder.rglob("*")))
    estimator = BlazePose(load_weights())
    print(f"MACs for one person in one frame: {count_macs(estimator.landmarks.model):,}")
    print(f"MACs for one search by the detector: {count_macs(estimator.detector.model):,}")
    started_s, processor_started_s = time.perf_counter(), time.process_time()
    found = [poses for _, poses in estimate_each(videos)]
    clock_s, processor_s = time.perf_counter() - started_s, time.process_time() - processor_started_s
    frames = sum(poses.length for poses in found)
    with_pose = sum(len(np.unique(poses.frames)) for poses in found)
    print(f"{len(videos)} videos, {frames:,} frames, {with_pose / frames:.1%} with a pose")
    print(f"{frames / processor_s:.0f} frames a second on each core, {frames / clock_s:.0f} by the clock")


if __name__ == "__main__":
    main()

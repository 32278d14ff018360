"""Running a `.tflite` network on one core."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock

import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT
from numpy.typing import NDArray

_loading = Lock()


class Network:
    """Computes only the named outputs. It serves one thread, and lets the others run meanwhile."""

    def __init__(self, model: bytes, outputs: Sequence[str]) -> None:
        self.model = keep_outputs(model, outputs)
        with _loading, _without_standard_error():  # LiteRT announces its back end there
            self._interpreter = Interpreter(model_content=self.model, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [tensor["index"] for tensor in self._interpreter.get_output_details()]

    def run(self, image: NDArray[np.floating]) -> list[NDArray[np.float32]]:
        self._interpreter.set_tensor(self._input, image[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output)[0] for output in self._outputs]


def keep_outputs(model: bytes, names: Sequence[str]) -> bytes:
    """Remove the operations that only other outputs need. BlazePose's segmentation takes 40 % of its time."""
    unpacked = ModelT.InitFromPackedBuf(model, 0)
    graph = unpacked.subgraphs[0]
    by_name = {graph.tensors[index].name.decode(): int(index) for index in graph.outputs}
    graph.outputs = [by_name[name] for name in names]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if not needed.isdisjoint(operator.outputs.tolist()):
            needed.update(operator.inputs.tolist())
            kept.append(operator)
    graph.operators = kept[::-1]
    builder = flatbuffers.Builder(len(model))
    builder.Finish(unpacked.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@contextmanager
def _without_standard_error() -> Iterator[None]:
    saved, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)

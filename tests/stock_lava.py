"""Jobs for `supervised` that run stock Lava, as the oracle for reading netx files."""

import numpy as np

from sim.lava_run.operations import shared_zeros
from sim.lava_run.supervisor import watching_processes


def run_files(cases, advance):
    return {name: run_file(*case) for name, case in cases.items()}


def run_file(path, clip, input_bits, layers):
    """What each layer of `netx.hdf5.Network` emits once `clip` reaches it, all as SLAYER's (..., steps)."""
    from lava.lib.dl import netx
    from lava.lib.dl.netx.blocks.models import AbstractPyBlockModel
    from lava.lib.dl.netx.blocks.process import Dense, Input, RecurrentDense
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.proc.io import sink, source

    class SharingSink(sink.PyReceiveModelFixed):
        def run_spk(self):
            self.proc_params["shared"][..., self.time_step - 1] = self.a_in.recv()

    class RecurrentBlock(AbstractPyBlockModel):
        """lava-dl has the block, but no model for it. Those of its other blocks are just as empty."""

        implements_process = RecurrentDense

    def in_lava_order(values):
        return np.moveaxis(values.T, 0, -1)

    steps = clip.shape[-1]
    with_neuron = "neuron" in netx.utils.NetDict(str(path))["layer"][0].keys()  # noqa: SIM118
    first = int(not with_neuron or netx.utils.NetDict(str(path))["layer"][0]["type"] != "input")
    # One reset a layer, as the clip arrives.
    net = netx.hdf5.Network(
        str(path), layers, input_message_bits=input_bits, reset_interval=1000, reset_offset=first
    )
    entry = net.in_layer.neuron.a_in if isinstance(net.in_layer, Input) else net.inp
    flat = isinstance(net.in_layer, Dense | RecurrentDense)
    source.RingBuffer(data=clip.reshape(-1, steps) if flat else in_lava_order(clip)).s_out.connect(entry)
    total = steps + first + len(net) - 1
    models, emitted = {}, []
    for layer in net.layers:
        emitted.append(shared_zeros((*layer.shape, total), np.int32))
        listener = sink.RingBuffer(shape=layer.shape, buffer=1)
        listener.proc_params["shared"] = emitted[-1]
        layer.neuron.s_out.connect(listener.a_in)
        models[listener] = SharingSink
        if isinstance(layer, RecurrentDense):
            models[layer] = RecurrentBlock
    with watching_processes():
        net.run(RunSteps(total), Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=models))
    net.stop()
    return [in_lava_order(values[..., start : start + steps]) for start, values in enumerate(emitted, first)]

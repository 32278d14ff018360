"""A job for `supervised`: the time that a chain takes in lava-dl's own netx, unchanged."""

import time

from sim.lava_run.supervisor import watching_processes


def time_clips(path, clip, input_bits, sparse, count, advance):
    """The seconds of each of `count` passes of `clip`, after one warm-up pass that fills the pipeline.

    `clip` is (C, H, W, steps) for an image, and otherwise (inputs, steps). Nothing is read out or reset,
    which flatters netx a little.
    """
    from lava.lib.dl import netx
    from lava.lib.dl.netx.blocks.process import Input
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.proc.io.source import RingBuffer

    net = netx.hdf5.Network(str(path), input_message_bits=input_bits, sparse_fc_layer=sparse)
    entry = net.in_layer.neuron.a_in if isinstance(net.in_layer, Input) else net.inp
    RingBuffer(data=clip.swapaxes(0, 2) if clip.ndim == 4 else clip).s_out.connect(entry)
    whole_clip, seconds = RunSteps(clip.shape[-1]), []
    with watching_processes():
        net.run(whole_clip, Loihi2SimCfg(select_tag="fixed_pt"))
        for _ in range(count):
            started = time.perf_counter()
            net.run(whole_clip)
            seconds.append(time.perf_counter() - started)
    net.stop()
    return seconds

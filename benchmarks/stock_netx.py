"""A job for `supervised`: the time that a convolutional file takes in lava-dl's own netx, unchanged."""

import time

from sim.lava_run.supervisor import watching_processes


def seconds_per_clip(path, clip, input_bits, advance):
    """`clip` is (C, H, W, steps). It is shown twice, and timed the second time, when every layer is busy."""
    from lava.lib.dl import netx
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.proc.io.source import RingBuffer

    net = netx.hdf5.Network(str(path), input_message_bits=input_bits)
    RingBuffer(data=clip.swapaxes(0, 2)).s_out.connect(net.in_layer.neuron.a_in)
    whole_clip = RunSteps(clip.shape[-1])
    with watching_processes():
        net.run(whole_clip, Loihi2SimCfg(select_tag="fixed_pt"))
        started = time.perf_counter()
        net.run(whole_clip)
        seconds = time.perf_counter() - started
    net.stop()
    return seconds

"""Run an exported chain in unmodified Lava: python stock_netx.py MODEL.net INPUTS.npy SCORES.npy

INPUTS holds integers (clips, steps, sites, channels). SCORES gets the readout's voltages, (clips, classes).
"""

import sys

import h5py
import numpy as np

from netx_export.lava_import import import_lava

import_lava()  # With Lava's own install on Python 3.10, nothing from lava-sgn is needed.

from lava.lib.dl import netx  # noqa: E402
from lava.lib.dl.netx.blocks import models, process  # noqa: E402
from lava.magma.core.run_conditions import RunSteps  # noqa: E402
from lava.magma.core.run_configs import Loihi2SimCfg  # noqa: E402
from lava.proc import io  # noqa: E402


class RecurrentModel(models.AbstractPyBlockModel):
    """lava-dl 0.6.0 loads a recurrent block, but forgets to give it the empty model that its others have."""

    implements_process = process.RecurrentDense


model, inputs, scores = sys.argv[1], np.load(sys.argv[2]), sys.argv[3]
clips, steps = inputs.shape[:2]
period = steps + 1  # a blank step after each clip, in which the delay lines are cleared
with h5py.File(model) as file:
    bits = int(file["lava_sgn/input_bits"][()])

# Sparse synapses leave out the zeros between sites, as the core counts of `profile` do.
net = netx.hdf5.Network(
    model, input_message_bits=bits, reset_interval=period, reset_offset=1, sparse_fc_layer=True
)
stream = np.pad(inputs.reshape(clips, steps, -1), ((0, 0), (0, 1), (0, 0))).reshape(clips * period, -1).T
if len(net.inp.shape) == 3:  # an image, whose axes in Lava are (W, H, C)
    width, height, channels = net.inp.shape
    stream = stream.reshape(height, width, channels, -1).swapaxes(0, 1)
io.source.RingBuffer(data=stream).s_out.connect(net.inp)
for index, layer in enumerate(net.layers):
    if hasattr(layer.synapse, "delays"):
        io.reset.Reset(interval=period, offset=steps + index).connect_var(layer.synapse.a_buff)
    if hasattr(layer, "synapse_rec"):
        io.reset.Reset(interval=period, offset=steps + index + 1).connect_var(layer.synapse_rec.a_buff)

last_step = len(net) + steps - 1  # each layer takes one step
skipped = last_step // period
readout = io.sink.Read(buffer=skipped + clips, interval=period, offset=last_step)
readout.connect_var(net.out_layer.neuron.v)

configuration = Loihi2SimCfg(
    select_tag="fixed_pt", exception_proc_model_map={process.RecurrentDense: RecurrentModel}
)
net.run(RunSteps(last_step + 1 + (clips - 1) * period), configuration)
voltages = readout.data.get()
net.stop()
np.save(scores, voltages.T[skipped:].astype(np.int32))

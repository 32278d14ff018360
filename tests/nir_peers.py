"""Running a NIR file in snnTorch and in SpikingJelly, each through its own importer."""

import warnings

import nir
import numpy as np
import pytest
import torch

PEERS = ("snntorch", "spikingjelly")


def run_in(peer, path, inputs, layers):
    """For (passes, steps, ...) inputs: the spikes of the named `layers`, and the last one's last voltage."""
    pytest.importorskip(peer)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if peer == "snntorch":
            from snntorch.import_nir import import_from_nir
        else:
            from spikingjelly.activation_based.nir_exchange import import_from_nir
        model = import_from_nir(nir.read(path))
    spikes, state, last = {name: [] for name in layers}, None, {}

    def listen(name):
        def keep(module, _, out):
            spikes[name].append(out[0] if isinstance(out, tuple) else out)
            last["voltage"] = module.mem if peer == "snntorch" else out[1][0]

        (module,) = (
            m
            for key, m in model.named_modules()
            if key.rpartition(".")[2] == name and not isinstance(m, torch.fx.GraphModule)
        )
        module.register_forward_hook(keep)

    for name in layers:
        listen(name)
    with torch.no_grad():
        for step in torch.from_numpy(inputs.astype(np.float32)).unbind(1):
            _, state = model(step, state)
    return {name: torch.stack(steps, 1).numpy() for name, steps in spikes.items()}, last["voltage"].numpy()

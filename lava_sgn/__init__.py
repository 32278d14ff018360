"""Clips to spiking networks for neuromorphic chips, and what they cost.

Each command is also a function here, such as `lava_sgn.train(data, out)`. docs/python.md is the guide.
"""

from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from pathlib import Path as _Path
from typing import TYPE_CHECKING

for _name in ("sim", "hardware_profiles", "netx_export"):
    _found = _find_spec(_name)
    if _found and _found.origin and _Path(_found.origin).parents[1] != _Path(__file__).parents[1]:
        raise ImportError(
            f'{_found.origin} hides lava-sgn\'s own package "{_name}", since it has the same name. '
            "Rename it, or move it out of your script's folder."
        )

if TYPE_CHECKING:
    from hardware_profiles.counts import count as count
    from hardware_profiles.pricing import price as price
    from hardware_profiles.profile import load_profile as load_profile
    from lava_sgn.commands.ablate import ablate as ablate
    from lava_sgn.commands.demo import demo as demo
    from lava_sgn.commands.enrol import enrol as enrol
    from lava_sgn.commands.evaluate import evaluate as evaluate
    from lava_sgn.commands.evaluate import outputs as outputs
    from lava_sgn.commands.explain import explain as explain
    from lava_sgn.commands.export import export as export
    from lava_sgn.commands.identify import identify as identify
    from lava_sgn.commands.inspect import inspect as inspect
    from lava_sgn.commands.install_lava import install_lava as install_lava
    from lava_sgn.commands.poses import poses as poses
    from lava_sgn.commands.predict import predict as predict
    from lava_sgn.commands.predict import predict_live as predict_live
    from lava_sgn.commands.profile import profile as profile
    from lava_sgn.commands.simulate import simulate as simulate
    from lava_sgn.commands.train import train as train
    from lava_sgn.commands.verify import verify as verify
    from lava_sgn.console import show_progress as show_progress
    from lava_sgn.data.given import Arrays as Arrays
    from lava_sgn.data.layout import get_layout as get_layout
    from lava_sgn.data.load import load as load
    from lava_sgn.data.synthetic import write_actions as write_actions
    from lava_sgn.data.synthetic import write_recordings as write_recordings
    from lava_sgn.data.synthetic import write_walks as write_walks
    from lava_sgn.layers.accelerate import accelerate as accelerate
    from lava_sgn.measure.torch_counts import count_module as count_module
    from lava_sgn.models.sketch import Block as Block
    from lava_sgn.models.sketch import Conv as Conv
    from lava_sgn.models.sketch import Graph as Graph
    from lava_sgn.models.sketch import Pool as Pool
    from lava_sgn.models.sketch import Readout as Readout
    from lava_sgn.models.wavelet_stream import WaveletStream as WaveletStream
    from lava_sgn.models.wavelet_stream import WithWavelets as WithWavelets
    from lava_sgn.networks import encode as encode
    from lava_sgn.networks import read_network as read_network
    from lava_sgn.networks import run_network as run_network
    from lava_sgn.networks import slayer_block as slayer_block
    from lava_sgn.networks import slayer_inputs as slayer_inputs
    from lava_sgn.networks import write_network as write_network
    from lava_sgn.results import Costs as Costs
    from lava_sgn.results import Prediction as Prediction
    from lava_sgn.results import Score as Score
    from lava_sgn.results import Training as Training
    from lava_sgn.results import Verification as Verification
    from lava_sgn.stored import open_model as open_model
    from lava_sgn.stored.model import Model as Model
    from lava_sgn.tasks.actions import ActionTask as ActionTask
    from lava_sgn.tasks.arrays import ArrayTask as ArrayTask
    from lava_sgn.tasks.detection.monitor import Monitor as Monitor
    from netx_export.errors import InputError as InputError
    from netx_export.errors import RunError as RunError
    from netx_export.lava_import import import_lava as import_lava
    from netx_export.network import Network as Network
    from sim.stream import Stream as Stream

# Loaded on first use, so that `import lava_sgn` costs nothing and prediction never imports torch.
_MODULES = {
    "hardware_profiles.counts": "count",
    "hardware_profiles.pricing": "price",
    "hardware_profiles.profile": "load_profile",
    "lava_sgn.commands.ablate": "ablate",
    "lava_sgn.commands.demo": "demo",
    "lava_sgn.commands.enrol": "enrol",
    "lava_sgn.commands.evaluate": "evaluate outputs",
    "lava_sgn.commands.explain": "explain",
    "lava_sgn.commands.export": "export",
    "lava_sgn.commands.identify": "identify",
    "lava_sgn.commands.inspect": "inspect",
    "lava_sgn.commands.install_lava": "install_lava",
    "lava_sgn.commands.poses": "poses",
    "lava_sgn.commands.predict": "predict predict_live",
    "lava_sgn.commands.profile": "profile",
    "lava_sgn.commands.simulate": "simulate",
    "lava_sgn.commands.train": "train",
    "lava_sgn.commands.verify": "verify",
    "lava_sgn.console": "show_progress",
    "lava_sgn.data.given": "Arrays",
    "lava_sgn.data.layout": "get_layout",
    "lava_sgn.data.load": "load",
    "lava_sgn.data.synthetic": "write_actions write_recordings write_walks",
    "lava_sgn.layers.accelerate": "accelerate",
    "lava_sgn.measure.torch_counts": "count_module",
    "lava_sgn.models.sketch": "Block Conv Graph Pool Readout",
    "lava_sgn.models.wavelet_stream": "WaveletStream WithWavelets",
    "lava_sgn.networks": "encode read_network run_network slayer_block slayer_inputs write_network",
    "lava_sgn.results": "Costs Prediction Score Training Verification",
    "lava_sgn.stored": "open_model",
    "lava_sgn.stored.model": "Model",
    "lava_sgn.tasks.actions": "ActionTask",
    "lava_sgn.tasks.arrays": "ArrayTask",
    "lava_sgn.tasks.detection.monitor": "Monitor",
    "netx_export.errors": "InputError RunError",
    "netx_export.lava_import": "import_lava",
    "netx_export.network": "Network",
    "sim.stream": "Stream",
}

if not TYPE_CHECKING:  # so that mypy reports a misspelt name
    __all__ = sorted(name for names in _MODULES.values() for name in names.split())

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(_import_module(module), name)
        raise AttributeError(f"module 'lava_sgn' has no attribute {name!r}")

    def __dir__():
        return __all__

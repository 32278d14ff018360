"""What lava-nc 0.10.0 and lava-dl 0.6.0 need in order to run on current Python and numpy.

Each fix replaces a few characters of one module's source while it is being imported. No file is edited, no
arithmetic changes, and a build of Lava that lacks the old text is left as it is.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

_LAZY_DETECTION = """
def __getattr__(name):
    if name not in ("obd", "object_detection"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib
    return importlib.import_module(f"{__name__}.object_detection")
"""

_LAZY_COMPILER = """
def load(*arguments, **named):
    from torch.utils.cpp_extension import load
    return load(*arguments, **named)
"""
_CUDA_MODULES = (
    "neuron.dynamics.adaptive_phase_th",
    "neuron.dynamics.adaptive_resonator",
    "neuron.dynamics.adaptive_threshold",
    "neuron.dynamics.leaky_integrator",
    "neuron.dynamics.resonator",
    "utils.filter.conv",
    "utils.time.shift",
)

_FORK = f"__import__('multiprocessing').get_context({None if sys.platform == 'win32' else 'fork'!r})"

FIXES: dict[str, dict[str, str]] = {
    # The default of a dataclass field must be hashable.
    "lava.magma.compiler.var_model": {
        "@dataclass\nclass ByteEncoder": "@dataclass(unsafe_hash=True)\nclass ByteEncoder"
    },
    # Object detection needs OpenCV and torchvision, which nothing else does. Import it when it is asked for.
    "lava.lib.dl.slayer": {"from . import object_detection as obd": _LAZY_DETECTION},
    # Importing torch's compiler of extensions logs a warning on a machine that has nvcc and no GPU.
    **{
        f"lava.lib.dl.slayer.{module}": {"from torch.utils.cpp_extension import load": _LAZY_COMPILER}
        for module in _CUDA_MODULES
    },
    # Lava sets the start method of the whole program, which raises once multiprocessing has been used. Let it
    # fork its own processes, and leave the program's choice alone.
    "lava.magma.runtime.message_infrastructure.multiprocessing": {
        "mp.set_start_method('fork')": "mp = mp.get_context('fork')"
    },
    "lava.magma.runtime.message_infrastructure.shared_memory_manager": {
        "managers.SharedMemoryManager()": f"managers.SharedMemoryManager(ctx={_FORK})"
    },
    "lava.magma.runtime.runtime": {"from multiprocessing import Queue": f"Queue = {_FORK}.Queue"},
    "lava.magma.compiler.channels.pypychannel": {
        "from multiprocessing import Semaphore": f"Semaphore = {_FORK}.Semaphore"
    },
    # numpy 2.4 has no reshape(newshape=).
    "lava.magma.core.process.ports.ports": {"np.reshape, newshape=": "np.reshape, shape="},
    # numpy 2 refuses to combine a size of 128 or more with the int8 of a Conv's padding, stride or groups.
    "lava.proc.conv.models": {"np.int8, precision=8": "np.int32, precision=8"},
    # numpy 2.4 has no int() of a one-element vector, which is how an Input block stores its weight and bias.
    "lava.lib.dl.netx.hdf5": {
        "int(layer_config['weight'])": "layer_config['weight'].item()",
        "int(layer_config['bias'])": "layer_config['bias'].item()",
    },
}


class _FixingLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        source = self.get_source(fullname) or ""
        for old, new in FIXES[fullname].items():
            source = source.replace(old, new)
        return compile(source, self.path, "exec", dont_inherit=True)


class _FixingFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in FIXES else None
        if spec and spec.origin:
            spec.loader = _FixingLoader(name, spec.origin)
        return spec


def fix_on_import() -> None:
    sys.meta_path.insert(0, _FixingFinder())

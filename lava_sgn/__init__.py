"""Skeleton clips to spiking networks for neuromorphic chips, and what they cost.

Each command is also a function here, such as `lava_sgn.train(data, out)`. It returns what `--json` prints.
"""

from importlib import import_module
from typing import Any

from netx_export.errors import InputError, RunError

# Loaded on first use, so that `import lava_sgn` costs nothing and prediction never imports torch.
_COMMANDS = (
    "ablate",
    "demo",
    "enrol",
    "evaluate",
    "explain",
    "export",
    "identify",
    "inspect",
    "install_lava",
    "predict",
    "profile",
    "simulate",
    "train",
    "verify",
)
__all__ = ["InputError", "RunError", *_COMMANDS]


def __getattr__(name: str) -> Any:
    if name not in _COMMANDS:
        raise AttributeError(f"module 'lava_sgn' has no attribute {name!r}")
    from lava_sgn.console import progress

    # Whatever has no bar of its own, such as importing torch or compiling a kernel, is shown by these.
    with progress("Loading"):
        function = getattr(import_module(f"lava_sgn.commands.{name}"), name)
    shown = globals()[name] = progress(f"Running {name}")(function)
    shown.__module__ = __name__  # where pickle looks for it
    return shown


def __dir__() -> list[str]:
    return __all__

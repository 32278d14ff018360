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
    "predict",
    "profile",
    "simulate",
    "train",
    "verify",
)
__all__ = ["InputError", "RunError", *_COMMANDS]


def __getattr__(name: str) -> Any:
    if name in _COMMANDS:
        return getattr(import_module(f"lava_sgn.commands.{name}"), name)
    raise AttributeError(f"module 'lava_sgn' has no attribute {name!r}")

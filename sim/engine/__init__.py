"""The engine: our compiled integer simulator, whose every spike equals Lava's.

`plan` turns a Network into tables of ops, `workspace` gives them memory, and `kernels` interprets them.
"""

from sim.engine.runner import run

__all__ = ["run"]

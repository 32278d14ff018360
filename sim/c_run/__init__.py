"""The back end "c": the generated C, compiled for this machine."""

from sim.c_run.runner import run

__all__ = ["run"]

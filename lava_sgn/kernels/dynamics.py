"""What a kernel does with its normalised drive y."""

from dataclasses import dataclass

from netx_export.nodes import DECAY_UNIT, STATE_LIMIT, STATE_SHIFT

LINEAR, RELU, LIF, CUBA = range(4)
VOLTS_PER_DRIVE = 1 << STATE_SHIFT
DRIVE_WRAP = (STATE_LIMIT + 1) >> STATE_SHIFT
"""A drive beyond this wraps Loihi's 24-bit current."""


@dataclass(frozen=True)
class Dynamics:
    """LINEAR emits y and RELU max(y, 0). The other two spike, and then return to 0.

    LIF   h = leak * h + y; fires at h >= threshold. Its gradient is a sigmoid's, and stops at a spike.
    CUBA  `netx_export.nodes.Cuba` with a current that lasts one step. y is in integer units, `unit` of them
          to 1.0, and the integer threshold is threshold * unit - 1. Its gradient is SLAYER's: a two-sided
          exponential, which passes through a spike.

    Both surrogates have an area of 1 and a peak of 1 / `width`.
    """

    kind: int
    leak: float = 0.0
    threshold: float = 1.0
    width: float = 1.0

    @property
    def voltage_decay(self) -> int:
        return round((1 - self.leak) * DECAY_UNIT)

    @property
    def kept(self) -> int:
        """What is left of a voltage of 4096 after one step."""
        return DECAY_UNIT - self.voltage_decay

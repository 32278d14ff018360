"""The neuron models that the kernels apply to the normalised drive y."""

from dataclasses import dataclass

from netx_export.nodes import DECAY_UNIT, STATE_LIMIT, STATE_SHIFT

LINEAR, RELU, LIF, CUBA = range(4)
VOLTS_PER_DRIVE = 1 << STATE_SHIFT
DRIVE_WRAP = (STATE_LIMIT + 1) >> STATE_SHIFT
"""A drive beyond this wraps Loihi's 24-bit current."""
REAL, SATURATES, WRAPS = 0, STATE_LIMIT, 1 << 30
"""The `limit` of a leaky sum: floats, Loihi's saturating voltage, or its wrapping current."""


@dataclass(frozen=True)
class Dynamics:
    """LINEAR emits y and RELU max(y, 0). The other two spike, and then return to 0.

    LIF   h = leak * h + y; fires at h >= threshold. Its gradient is a sigmoid's, and stops at a spike.
    CUBA  `netx_export.nodes.Cuba`. y is in integer units, `unit` of them to 1.0, and the integer threshold is
          round(threshold * unit) - 1. Its gradient is SLAYER's: a two-sided exponential, which passes
          through a spike.

    Both surrogates have an area of 1 and a peak of 1 / `width`. With a `current_leak`, y is the bias plus a
    current that keeps that share of itself each step.
    """

    kind: int
    leak: float = 0.0
    threshold: float = 1.0
    width: float = 1.0
    current_leak: float = 0.0

    @property
    def voltage_decay(self) -> int:
        return round((1 - self.leak) * DECAY_UNIT)

    @property
    def kept(self) -> int:
        """What is left of a voltage of 4096 after one step."""
        return DECAY_UNIT - self.voltage_decay

    @property
    def current_kept(self) -> int:
        return round(self.current_leak * DECAY_UNIT)

    @property
    def current_limit(self) -> int:
        return WRAPS if self.kind == CUBA else REAL

    @property
    def feedback_gradient(self) -> float:
        """The share of the gradient that passes back through recurrent synapses.

        A surrogate that ignores the reset overstates the gain around the loop, the more so the slower the
        neuron is, and the whole gradient would grow from step to step.
        """
        return min(1 - self.leak, 0.5)

    def level(self, unit: float) -> float:
        """The lowest voltage that fires."""
        threshold = self.threshold * unit
        return (int(threshold + 0.5) - 1) * VOLTS_PER_DRIVE + 1 if self.kind == CUBA else threshold

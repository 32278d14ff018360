"""What a task adds to the network's C: which of the files in `c/` it needs, and the data that they read."""

from dataclasses import dataclass, field
from typing import Any

from lava_sgn.card import Card
from netx_export.c.source import Source, quoted


@dataclass
class Parts:
    files: list[str] = field(default_factory=list)
    sizes: dict[str, Any] = field(default_factory=dict)
    """The macros of model_sizes.h, which users read too."""
    remarks: list[str] = field(default_factory=list)
    """Comments for that file."""
    tables: Source = field(default_factory=lambda: Source("sgn_encoder.h"))
    """model_tables.h, which only those files read."""
    ram_bytes: int = 0
    scratch_words: int = 1
    """The words of the network's state that the encoder uses as scratch memory."""


def add_skeleton(parts: Parts, card: Card) -> None:
    layout = card.layout
    parts.files.append("sgn_gaps.c")
    parts.sizes |= {"SGN_JOINTS": len(layout.joints), "SGN_DIMS": card.dims}
    parts.remarks += [f"Joint {index} is {quoted(name)}" for index, name in enumerate(layout.joints)]
    parts.tables.array(
        "uint16_t", "parents", [own if up < 0 else up for own, up in enumerate(layout.parents)]
    )

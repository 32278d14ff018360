"""What a task adds to the network's C: which of the files in `c/` it needs, and the data that they read."""

from dataclasses import dataclass, field
from typing import Any

from netx_export.c.source import Source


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
    """What the encoder borrows of the network's state."""

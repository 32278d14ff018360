"""Writing constant data as C, and keeping count of the flash that it takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_DTYPES = {"uint32_t": "u4", "int32_t": "i4", "uint16_t": "u2", "uint8_t": "u1", "float": "f4"}
_LINE_CHARACTERS = 110
_FLOAT_MAX = 3e38

Fields = Mapping[str, Any]


class Source:
    """A C file of definitions. A method that adds one returns its name, or 0 if it would be empty."""

    def __init__(self, *includes: str) -> None:
        self.parts = [f'#include "{name}"' for name in includes]
        self.data_bytes = 0
        """The size of all the definitions on a 32-bit processor."""

    def __str__(self) -> str:
        return "\n".join(self.parts) + "\n"

    def define(self, **macros: Any) -> None:
        self.parts += [f"#define {name} {literal(value)}" for name, value in macros.items()]

    def array(self, kind: str, name: str, values: ArrayLike) -> str:
        given = np.asarray(values).ravel()
        array = (given.clip(-_FLOAT_MAX, _FLOAT_MAX) if kind == "float" else given).astype(_DTYPES[kind])
        if kind == "float":
            items = [literal(value) for value in array]
        else:
            items = list(map(("{:#x}" if kind == "uint32_t" else "{}").format, array.tolist()))
        return self.items(kind, name, items, array.itemsize)

    def structs(self, kind: str, name: str, rows: Sequence[Fields], row_bytes: int) -> str:
        return self.items(kind, name, [initialiser(row) for row in rows], row_bytes)

    def items(self, kind: str, name: str, items: Sequence[str], item_bytes: int) -> str:
        if not items:
            return "0"
        count = max(_LINE_CHARACTERS // (max(map(len, items)) + 2), 1)
        lines = (", ".join(items[first : first + count]) for first in range(0, len(items), count))
        self.parts.append(f"\nstatic const {kind} {name}[] = {{\n    " + ",\n    ".join(lines) + "\n};")
        self.data_bytes += len(items) * item_bytes
        return name

    def public(self, kind: str, name: str, fields: Fields) -> str:
        lines = ",\n    ".join(f".{key} = {literal(value)}" for key, value in fields.items())
        self.parts.append(f"\nconst {kind} {name} = {{\n    {lines}\n}};")
        self.data_bytes += 4 * len(fields)
        return name


def initialiser(fields: Fields) -> str:
    return "{" + ", ".join(f".{key} = {literal(value)}" for key, value in fields.items()) + "}"


def literal(value: Any) -> str:
    """A value as C. A str is passed through as C code; for a string literal, use `quoted`."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple | list):
        return "{" + ", ".join(map(literal, value)) + "}"
    if isinstance(value, float | np.floating):
        return np.format_float_scientific(np.float32(value), trim="0") + "f"
    return str(int(value))


def quoted(text: str) -> str:
    """A C string of the text in UTF-8. Whatever could end it, or start a trigraph, is in octal."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'

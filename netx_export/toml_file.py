"""Reading a TOML file that a person wrote into a typed record."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from netx_export.errors import InputError

MOST_CHARACTERS = 1 << 20
_DEEP_KEY = re.compile(r"^[^.,#\n]*(?:\.[^.,#\n]*){64}", re.MULTILINE)


def read_toml[T](path: str | Path, type: type[T]) -> T:
    """The file as a `type`, which may be `dict`. Keys and a Literal's choices are read in lower case."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"{path} has over {MOST_CHARACTERS:,} characters, which is the limit. Check the path."
            )
        if _DEEP_KEY.search(text):  # the parser's memory grows with the square of a key's depth
            raise RecursionError
        return convert(msgspec.toml.decode(text), type, str(path))
    except RecursionError:
        raise InputError(f"{path} nests lists or tables too deeply. Correct it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error


def convert[T](table: dict[str, Any], type: type[T], origin: str) -> T:
    """A table as a `type`. `origin` names it in an error."""
    try:
        return msgspec.convert(_lowered(table, inspect.type_info(type)), type)
    except msgspec.ValidationError as error:
        section: Any = inspect.type_info(type)
        for key in re.findall(r"\.(\w+)", str(error).partition(" - at ")[2]):
            section = _fields(section).get(key)
        known = (
            ", ".join(_fields(section))
            if "field" in str(error)
            else ", ".join(getattr(section, "values", ()))
        )
        choices = f" The choices are: {known}." if known else ""
        raise InputError(f"{origin}: {str(error).replace('$.', '')}. Correct that entry.{choices}") from error


def _fields(section: inspect.Type | None) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in getattr(section, "fields", ())}


def _lowered(value: Any, expected: inspect.Type | None) -> Any:
    if isinstance(expected, inspect.UnionType):
        expected = expected.types[0]
    if isinstance(value, str):
        return value.lower() if isinstance(expected, inspect.LiteralType) else value
    if isinstance(value, list):
        return [_lowered(item, getattr(expected, "item_type", None)) for item in value]
    if not isinstance(value, dict):
        return value
    fields = _fields(expected)
    lowered = {key.lower(): _lowered(item, fields.get(key.lower())) for key, item in value.items()}
    if len(lowered) < len(value):
        raise msgspec.ValidationError(f"one of the keys {', '.join(value)} is given twice, in different case")
    return lowered

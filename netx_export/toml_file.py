"""Reading a TOML file that a person wrote into a typed record."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from netx_export.errors import InputError

T = TypeVar("T")


def read_toml(path: str | Path, type: type[T]) -> T:
    """The file as a `type`, which may be `dict`. Keys and a Literal's choices are read in lower case."""
    try:
        table = msgspec.toml.decode(Path(path).read_text(encoding="utf-8-sig"))
        return msgspec.convert(_lowered(table, inspect.type_info(type)), type)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except msgspec.ValidationError as error:
        known = getattr(type, "__struct_fields__", ())
        keys = f" Its keys are: {', '.join(known)}." if known and "field" in str(error) else ""
        raise InputError(f"{path}: {str(error).replace('$.', '')}. Correct that entry.{keys}") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error


def _lowered(value: Any, expected: inspect.Type | None) -> Any:
    if isinstance(expected, inspect.UnionType):
        expected = expected.types[0]
    if isinstance(value, str):
        return value.lower() if isinstance(expected, inspect.LiteralType) else value
    if isinstance(value, list):
        return [_lowered(item, getattr(expected, "item_type", None)) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {field.encode_name: field.type for field in getattr(expected, "fields", ())}
    lowered = {key.lower(): _lowered(item, fields.get(key.lower())) for key, item in value.items()}
    if len(lowered) < len(value):
        raise msgspec.ValidationError(f"one of the keys {', '.join(value)} is given twice, in different case")
    return lowered

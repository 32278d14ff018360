"""Reading a TOML file that a person wrote into a typed record."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from netx_export.errors import InputError

T = TypeVar("T")


def read_toml(path: str | Path, type: type[T]) -> T:
    """The file as a `type`, which may be `dict`. Keys are read in lower case."""
    try:
        table = msgspec.toml.decode(Path(path).read_text(encoding="utf-8-sig"))
        return msgspec.convert(_lower_keys(table), type)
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


def _lower_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {key.lower(): _lower_keys(item) for key, item in value.items()}
    if len(lowered) < len(value):
        raise msgspec.ValidationError(f"one of the keys {', '.join(value)} is given twice, in different case")
    return lowered

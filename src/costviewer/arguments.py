"""Holds what a program passes to the Python interface to its type, so that it gets `Error`."""

import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any

from costviewer.errors import Error


def wrong(what: str, wanted: str, value: Any) -> Error:
    return Error(f"{what} must be {wanted}, not {type(value).__name__}")


def text(what: str, value: Any) -> str:
    if not isinstance(value, str):
        raise wrong(what, "text", value)
    return value


def whole_number(what: str, value: Any) -> int:
    if not isinstance(value, Integral):
        raise wrong(what, "a whole number", value)
    return int(value)


def texts(what: str, values: Any) -> list[str]:
    if not isinstance(values, Iterable):
        raise wrong(what, "a list", values)
    each = f"each of the {what}"
    return [value if type(value) is str else text(each, value) for value in values]


def path(what: str, value: Any) -> Path:
    if not isinstance(value, str | bytes | os.PathLike):
        raise wrong(what, "text or a path", value)
    try:
        if b"\0" not in os.fsencode(value):
            return Path(os.fsdecode(value))
    except UnicodeError:
        pass
    raise Error(f"{what} has a character that no file's name can have")

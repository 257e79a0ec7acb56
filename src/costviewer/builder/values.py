"""Checks a value against its field, and turns single values into text and back."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from google.protobuf import text_encoding
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, EncodeError, Message

from costviewer.builder.fields import (
    Field,
    MessageType,
    field_named,
    is_map,
    item_field,
    key_field,
    named_numbers,
    new_message,
    unit_of,
)
from costviewer.errors import Error
from costviewer.graph import units
from costviewer.graph.tensors import type_text
from costviewer.graph.text import quoted
from costviewer.graph.units import Unit
from costviewer.schema import is_repeated

_RANGES = {
    FieldDescriptor.CPPTYPE_INT32: range(-(2**31), 2**31),
    FieldDescriptor.CPPTYPE_ENUM: range(-(2**31), 2**31),
    FieldDescriptor.CPPTYPE_INT64: range(-(2**63), 2**63),
    FieldDescriptor.CPPTYPE_UINT32: range(2**32),
    FieldDescriptor.CPPTYPE_UINT64: range(2**64),
}
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103
_ESCAPED = re.compile(
    rb"""(?:[^\\]|\\(?:[abfnrtv"'\\]|x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[0-7]{1,2}+(?![0-7])))*+"""
)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def checked(field: Field, value: Any) -> Any:
    """One value as the field stores it. Integers also take text, such as "1.5 ms" or a name."""
    if field.cpp_type in _RANGES:
        return _integer(field, value)
    if field.message_type is not None:
        return as_message(field.message_type, value)
    if field.type == FieldDescriptor.TYPE_BOOL:
        if isinstance(value, bool | np.bool_):
            return bool(value)
        raise _wrong_type(field, value, "true or false")
    if field.cpp_type == FieldDescriptor.CPPTYPE_STRING:
        return _text(field, value)
    return _float(field, value)


def _wrong_type(field: Field, value: Any, wanted: str) -> Error:
    return Error(f"{field.name} takes {wanted}, not {quoted(str(value))}")


def _integer(field: Field, value: Any) -> int:
    if type(value) is not int:
        if isinstance(value, str):
            value = _typed_integer(field, value)
        elif isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
            raise _wrong_type(field, value, "a whole number")
        value = int(value)
    allowed = _RANGES[field.cpp_type]
    if value not in allowed:
        raise Error(f"{field.name} must be between {allowed[0]:,} and {allowed[-1]:,}")
    if value < 0 and unit_of(field) is not Unit.COUNT and (value, field.name) != (-1, "size"):
        raise Error(f"{field.name} can't be negative")
    return int(value)


def _typed_integer(field: Field, text: str) -> int:
    names = named_numbers(field)
    typed = text.strip().casefold()
    if (field.name, typed) in (("size", "unknown"), ("alias_input_port", "own buffer")):
        return -1
    if field.name == "alias_input_port":
        text = typed.removeprefix("shares input")
    for name, number in names.items():
        is_type = name.startswith("DT_")
        if typed == name.casefold() or (is_type and typed in (name[3:].lower(), type_text(number))):
            return number
    if names and not typed.lstrip("-").isdecimal():
        examples = ", ".join(list(names)[:4]) + (", …" if len(names) > 4 else "")
        raise _wrong_type(field, text, f"one of {examples}")
    return units.parse(text, unit_of(field))


def _float(field: Field, value: Any) -> float:
    if isinstance(value, str) and field.full_name.endswith("AggregatedCost.cost"):
        value = units.parse_any(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise _wrong_type(field, value, "a number")
    single = field.type == FieldDescriptor.TYPE_FLOAT
    limit = _FLOAT32_OVERFLOW if single else math.inf
    size: Any = abs(value)
    if size != math.inf and (size >= limit or size > 2**1024 - 2**971):
        raise Error(f"{quoted(str(value))} is too large for {field.name}: it would become infinity")
    return float(np.float32(float(value))) if single else float(value)


def _text(field: Field, value: Any) -> str | bytes:
    wants_bytes = field.type == FieldDescriptor.TYPE_BYTES
    if wants_bytes and isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if not isinstance(value, str):
        raise _wrong_type(field, value, "bytes" if wants_bytes else "text")
    try:
        encoded = value.encode()
    except UnicodeEncodeError:
        raise _wrong_type(field, value, "valid Unicode") from None
    return encoded if wants_bytes else value


def items_of(field: Field, values: Any) -> list[Any]:
    """Checked values for a list, or checked (key, value) pairs for a map."""
    if is_map(field):
        if not isinstance(values, Mapping):
            raise _wrong_type(field, values, "a dict")
        key, item = key_field(field), item_field(field)
        return [(checked(key, k), checked(item, value)) for k, value in values.items()]
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise _wrong_type(field, values, "a list")
    return [checked(field, value) for value in values]


def as_message(message_type: MessageType, value: Any) -> Message:
    """A new message from a dict of fields, or from a message, be it ours or TensorFlow's."""
    message = new_message(message_type)
    if isinstance(value, Message) and value.DESCRIPTOR.name == message_type.name:
        try:
            message.ParseFromString(value.SerializeToString())
        except (DecodeError, EncodeError, RecursionError):
            raise Error("the message is nested more than 100 levels deep") from None
        return message
    if not isinstance(value, Mapping):
        raise Error(f"expected a {message_type.name} or a dict, not {type(value).__name__}")
    try:
        _fill(message, value)
    except RecursionError:
        raise Error("the message is nested more than 100 levels deep") from None
    return message


def _fill(message: Message, value: Mapping[str, Any]) -> None:
    message_type = message.DESCRIPTOR
    if "alias_input_port" in message_type.fields_by_name:
        # The wire's default, 0, would mean "shares the buffer of input 0".
        value = {"alias_input_port": -1, **value}
    for name, given in value.items():
        field = field_named(message_type, name)
        if is_map(field):
            for key, item in items_of(field, given):
                if isinstance(item, Message):
                    getattr(message, name)[key].CopyFrom(item)
                else:
                    getattr(message, name)[key] = item
        elif is_repeated(field):
            getattr(message, name).extend(items_of(field, given))
        elif field.message_type is not None:
            getattr(message, name).SetInParent()
            getattr(message, name).CopyFrom(checked(field, given))
        else:
            setattr(message, name, checked(field, given))


def from_text(field: Field, text: str) -> Any:
    """A single value as a user types it."""
    if field.type == FieldDescriptor.TYPE_BOOL:
        return checked(field, _TRUTH.get(text.strip().casefold(), text))
    if field.type == FieldDescriptor.TYPE_BYTES:
        if not _ESCAPED.fullmatch(checked(field, text)):
            raise Error(r"a backslash must start an escape, such as \\, \n or \377")
        return text.encode().decode("unicode_escape").encode("latin-1")
    if field.cpp_type in (FieldDescriptor.CPPTYPE_FLOAT, FieldDescriptor.CPPTYPE_DOUBLE):
        try:
            number = float(units.without_separators(text))
        except ValueError:
            raise _wrong_type(field, text, "a number such as 1.5") from None
        return checked(
            field, 2**1024 if math.isinf(number) and "inf" not in text.lower() else number
        )
    return checked(field, text)


def to_text(field: Field, value: Any) -> str:
    """The exact value, in a form that `from_text` reads back."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return text_encoding.CEscape(value, as_utf8=False)
    if isinstance(value, float):
        return str(np.float32(value) if field.type == FieldDescriptor.TYPE_FLOAT else value)
    if isinstance(value, int):
        names = {number: name for name, number in named_numbers(field).items()}
        return names.get(value) or units.exact(value, unit_of(field))
    return str(value)

"""What a descriptor says about a field."""

import difflib
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from costviewer import arguments
from costviewer.errors import Error
from costviewer.graph.metrics import RECORDED
from costviewer.graph.text import quoted
from costviewer.graph.units import Unit
from costviewer.schema import is_repeated

_UNITS = {key: metric.unit for key, metric in RECORDED.items()} | {
    "OutputInfo.size": Unit.BYTES,
    "max_byte_size": Unit.BYTES,
    "memory_limit": Unit.BYTES,
    "temp_memory_size": Unit.BYTES,
    "requested_bytes": Unit.BYTES,
    "allocated_bytes": Unit.BYTES,
    "optimization_time_usecs": Unit.MICROSECONDS,
    "op_start_rel_micros": Unit.MICROSECONDS,
    "op_end_rel_micros": Unit.MICROSECONDS,
    "all_end_rel_micros": Unit.MICROSECONDS,
}
# Integers that are enums in all but their declaration.
_NAMED_NUMBERS = {"padding_id": {"none": 0, "VALID": 1, "SAME": 2}}

# The C and the pure Python runtime have unrelated descriptor classes with one interface.
Field = Any
MessageType = Any


def field_named(message_type: MessageType, name: str) -> Field:
    # Protobuf's C runtime fails on half a surrogate pair.
    is_ascii = arguments.text("a field's name", name).isascii()
    field = message_type.fields_by_name.get(name) if is_ascii else None
    if field is None:
        close = difflib.get_close_matches(str(name), list(message_type.fields_by_name), 1)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise Error(f"{message_type.name} has no field {quoted(str(name))}{hint}")
    return field


def is_map(field: Field) -> bool:
    return field.message_type is not None and bool(field.message_type.GetOptions().map_entry)


def is_list(field: Field) -> bool:
    return is_repeated(field) and not is_map(field)


def key_field(field: Field) -> Field:
    return field.message_type.fields_by_name["key"]


def item_field(field: Field) -> Field:
    """The field that describes one value: of a map its value, of any other field itself."""
    return field.message_type.fields_by_name["value"] if is_map(field) else field


def new_message(message_type: Descriptor) -> Message:
    return GetMessageClass(message_type)()


def default_item(field: Field) -> Any:
    """What a new entry of this field starts as."""
    item = item_field(field)
    if item.message_type is not None:
        return new_message(item.message_type)
    return {
        FieldDescriptor.TYPE_STRING: "",
        FieldDescriptor.TYPE_BYTES: b"",
        FieldDescriptor.TYPE_BOOL: False,
    }.get(item.type, 0)


@cache
def unit_of(field: Field) -> Unit:
    qualified = f"{field.containing_type.name}.{field.name}"
    return _UNITS.get(qualified) or _UNITS.get(field.name, Unit.COUNT)


@cache
def named_numbers(field: Field) -> dict[str, int]:
    if field.enum_type is not None:
        return {value.name: value.number for value in field.enum_type.values}
    return _NAMED_NUMBERS.get(field.name, {})

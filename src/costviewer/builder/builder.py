"""The verbs that edit a message."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Self

from google.protobuf.message import Message

from costviewer.builder.changes import Packed, Transaction, follow, shifted, stored
from costviewer.builder.differences import differences
from costviewer.builder.fields import (
    Field,
    MessageType,
    default_item,
    field_named,
    is_list,
    is_map,
    item_field,
    key_field,
)
from costviewer.builder.values import as_message, checked, items_of
from costviewer.errors import Error
from costviewer.graph.model import Path
from costviewer.graph.text import quoted
from costviewer.schema import is_repeated


def _copy(value: Any) -> Any:
    if not isinstance(value, Message):
        return value
    copy = type(value)()
    copy.CopyFrom(value)
    return copy


class Builder:
    """Edits one message inside a document. Verbs that change it return the builder."""

    def __init__(self, transaction: Transaction, path: Path = ()) -> None:
        self._transaction = transaction
        self._last_path: Path | None = path
        self._shifts_seen = len(transaction.shifts)
        self._type: MessageType = None

    def get(self, field: str) -> Any:
        """A field's value. Messages, lists and maps come as copies."""
        described, value = self._field(field), getattr(self._message, field)
        if is_map(described):
            return {key: _copy(value[key]) for key in sorted(value)}
        return [_copy(item) for item in value] if is_repeated(described) else _copy(value)

    def has(self, field: str) -> bool:
        """Whether the field would be written: it is set, not zero or not empty."""
        if self._field(field).has_presence:
            return bool(self._message.HasField(field))
        return bool(getattr(self._message, field))

    def set(self, field: str, value: Any) -> Self:
        """Set a field. A message may be given as a dict; a list or a map is replaced whole."""
        described = self._field(field)
        if is_map(described):
            pairs = dict(items_of(described, value))
            return self.clear(field).put_all(field, pairs)
        if is_repeated(described):
            items, size = items_of(described, value), len(self._list(field))
            for index in reversed(range(len(items), size)):
                self.remove_item(field, index)
            for index, item in enumerate(items[:size]):
                self.put(field, index, item)
            return self.add_all(field, items[size:])
        self._write(described, stored(checked(described, value)))
        return self

    def clear(self, field: str) -> Self:
        """Unset a field, or empty a list or a map."""
        described = self._field(field)
        if is_repeated(described):
            entries = getattr(self._message, field)
            for key in list(entries) if is_map(described) else reversed(range(len(entries))):
                self.remove_item(field, key)
        elif self.has(field) and described.has_presence:
            self._write(described, None)
        elif self.has(field):
            self.set(field, described.default_value)
        return self

    def add(self, field: str, value: Any) -> Self:
        """Append to a list."""
        end = len(self._list(field))
        self._change((field, end), None, stored(checked(self._field(field), value)))
        return self

    def add_all(self, field: str, values: Iterable[Any]) -> Self:
        """Append several values to a list."""
        self._list(field)
        for value in items_of(self._field(field), values):
            self.add(field, value)
        return self

    def put(self, field: str, key: Any, value: Any) -> Self:
        """Set a map's entry, or replace a list's entry by index."""
        described = self._field(field)
        new = stored(checked(item_field(described), value))
        if is_map(described):
            key = checked(key_field(described), key)
            old = getattr(self._message, field).get(key)
        else:
            key = self._existing(field, key)
            old = getattr(self._message, field)[key]
        self._change((field, key), stored(old), new)
        return self

    def put_all(self, field: str, entries: Mapping[Any, Any]) -> Self:
        """Set several entries of a map."""
        if not is_map(self._field(field)):
            raise Error(f"{field} is not a map")
        for key, value in items_of(self._field(field), entries):
            self.put(field, key, value)
        return self

    def remove_item(self, field: str, key: Any) -> Self:
        """Remove a list's entry by index, or a map's by key."""
        self._delete(field, self._existing(field, key))
        return self

    def move_item(self, field: str, index: int, to: int) -> Self:
        """Move a list's entry so that it has the index `to`."""
        self._list(field)
        index, to = self._existing(field, index), self._existing(field, to)
        if index != to:
            self._transaction.move((*self._path, field), index, to)
        return self

    def rename_key(self, field: str, key: Any, new_key: Any) -> Self:
        """Give a map's entry another key."""
        if not is_map(self._field(field)):
            raise Error(f"{field} is not a map")
        key, new_key = self._existing(field, key), checked(key_field(self._field(field)), new_key)
        entries = getattr(self._message, field)
        if new_key != key:
            if new_key in entries:
                raise Error(f"{field} already has the key {quoted(str(new_key))}")
            self._change((field, new_key), None, stored(entries[key]))
            self._delete(field, key)
        return self

    def merge_from(self, other: Message | Mapping[str, Any]) -> Self:
        """Merge as protobuf does: fields that `other` sets are taken, and lists are appended."""
        given = as_message(self._message.DESCRIPTOR, other)
        merged = self.build()
        merged.MergeFrom(given)
        assign(self, merged)
        # Only unknown fields can be left over, and no smaller change can address them.
        if stored(self._message) != stored(merged):
            self._change((), stored(self._message), stored(merged))
        return self

    def child(self, field: str, key: Any = None) -> "Builder":
        """A builder for a nested message: that of a field, or a list's or a map's entry."""
        described = self._field(field)
        if item_field(described).message_type is None:
            raise Error(f"{field} holds no message")
        if not is_repeated(described):
            return self._builder_at((*self._path, field))
        if key is None:
            raise Error(f"{field} has several entries: give an index or a key")
        if is_map(described) and checked(key_field(described), key) not in getattr(
            self._message, field
        ):
            self.put(field, key, default_item(described))
        return self._builder_at((*self._path, field, self._existing(field, key)))

    def build(self) -> Any:
        """An independent copy of the message as it now is."""
        return _copy(self._message)

    def _assign(self, message: Message) -> None:
        for change in list(differences(self._message, message)):
            self._change(*change)

    def _builder_at(self, path: Path) -> "Builder":
        return Builder(self._transaction, path)

    @property
    def _path(self) -> Path:
        """Where the message is now, after the list entries that came and went before it."""
        path, shifts = self._last_path, self._transaction.shifts
        if path is not None and self._shifts_seen < len(shifts):
            path = self._last_path = shifted(path, shifts[self._shifts_seen :])
            self._shifts_seen = len(shifts)
        if path is None:
            raise Error("this builder's message was removed")
        return path

    @property
    def _message(self) -> Any:
        here: Any = self._transaction.root
        for step in self._path:
            if isinstance(here, Message):
                here = getattr(here, step)
            # Reading a missing key of a map would add it.
            elif step < len(here) if hasattr(here, "extend") else step in here:
                here = here[step]
            else:
                raise Error("this builder's message was removed")
        return here

    def _field(self, name: str) -> Field:
        if self._type is None:
            self._type = self._message.DESCRIPTOR
        return field_named(self._type, name)

    def _list(self, field: str) -> Any:
        if not is_list(self._field(field)):
            raise Error(f"{field} is not a list")
        return getattr(self._message, field)

    def _existing(self, field: str, key: Any) -> Any:
        described = self._field(field)
        if is_map(described):
            key = checked(key_field(described), key)
            if key not in getattr(self._message, field):
                raise Error(f"{field} has no key {quoted(str(key))}")
            return key
        size = len(self._list(field))
        if not isinstance(key, Integral) or not -size <= int(key) < size:
            raise Error(f"{field} has no entry {key!r}: it has {size}")
        return int(key) % size

    def _write(self, field: Field, new: Any) -> None:
        message = self._message
        if field.containing_oneof is not None and new is not None:
            other = message.WhichOneof(field.containing_oneof.name)
            if other not in (None, field.name):
                self._change((other,), stored(getattr(message, other)), None)
        absent = field.has_presence and not message.HasField(field.name)
        self._change((field.name,), None if absent else stored(getattr(message, field.name)), new)

    def _delete(self, field: str, key: Any) -> None:
        self._change((field, key), stored(getattr(self._message, field)[key]), None)

    def _change(self, below: Path, old: Any, new: Any) -> None:
        path = self._path
        self._make_present(path)
        self._transaction.change((*path, *below), old, new)

    def _make_present(self, path: Path) -> None:
        """Writing into an unset message sets it. Record that, so that undo unsets it again."""
        if not path or not isinstance(path[-1], str):
            return
        parent = follow(self._transaction.root, path[:-1])
        if isinstance(parent, Message) and not parent.HasField(path[-1]):
            holder = Builder(self._transaction, path[:-1])
            holder._write(holder._field(path[-1]), Packed())


def assign(builder: Builder, message: Message) -> None:
    """Make the builder's message equal to this one by the smallest changes. Unknown fields stay."""
    builder._assign(message)

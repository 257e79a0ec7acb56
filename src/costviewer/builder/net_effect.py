"""What a run of changes amounts to, worked out without touching what they left alone.

The changes are taken back on an overlay of the present message, which copies nothing.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from google.protobuf.message import Message

from costviewer.builder.changes import Change, Packed, apply
from costviewer.builder.differences import entry_differences, identity, list_differences
from costviewer.builder.fields import Field, is_list, item_field, new_message
from costviewer.graph.model import Path
from costviewer.progress import Pause


class _Pair(NamedTuple):
    """A value now and before. With `first`, both are stretches of a list, from that index on."""

    path: Path
    now: Any
    before: Any
    first: int | None = None


def _unpacked(field: Field, value: Any) -> Any:
    if not isinstance(value, Packed):
        return value
    message = new_message(item_field(field).message_type)
    message.ParseFromString(value)
    return message


class _Keyed:
    """A message, or with `field` a map, as it was."""

    def __init__(self, now: Any, field: Field = None) -> None:
        self._now, self._field = now, field
        self._before: dict[Any, Any] = {}

    def _field_of(self, key: Any) -> Field:
        return self._field or self._now.DESCRIPTOR.fields_by_name[key]

    def _present(self, key: Any) -> Any:
        if self._field:
            return self._now.get(key)
        is_unset = self._field_of(key).has_presence and not self._now.HasField(key)
        return None if is_unset else getattr(self._now, key)

    def child(self, key: Any) -> Any:
        if key not in self._before:
            field, now = self._field_of(key), self._present(key)
            if isinstance(now, Message) or not is_list(field):
                self._before[key] = _Keyed(now, None if isinstance(now, Message) else field)
            else:
                self._before[key] = _Listed(now, field) if field.message_type else now[:]
        return self._before[key]

    def put(self, key: Any, old: Any, new: Any) -> None:
        self._before[key] = _unpacked(self._field_of(key), new)

    def pairs(self, path: Path) -> Iterator[_Pair]:
        order = None if self._field else lambda name: self._field_of(name).index
        for key in sorted(self._before, key=order):
            before, at = self._before[key], (*path, key)
            if isinstance(before, _Keyed | _Listed):
                yield from before.pairs(at)
            else:
                yield _Pair(at, self._present(key), before, 0 if isinstance(before, list) else None)


class _Listed:
    """A list of messages as it was: each entry is a present one's index, or a message."""

    def __init__(self, now: Any, field: Field) -> None:
        self._now, self._field = now, field
        self._before: list[Any] = list(range(len(now)))
        self._entered: dict[int, _Keyed] = {}

    def child(self, index: int) -> Any:
        entry = self._before[index]
        if isinstance(entry, int):
            return self._entered.setdefault(entry, _Keyed(self._now[entry]))
        return entry

    def put(self, index: int, old: Any, new: Any) -> None:
        entries = [] if new is None else [_unpacked(self._field, new)]
        self._before[index : index + (old is not None)] = entries

    def pairs(self, path: Path) -> Iterator[_Pair]:
        first, gone = 0, list[Message]()
        for entry in (*self._before, len(self._now)):
            if not isinstance(entry, int):
                gone.append(entry)
                continue
            if gone or entry > first:
                yield _Pair(path, self._now[first:entry], gone, first)
                gone = []
            if entry in self._entered:
                yield from self._entered[entry].pairs((*path, entry))
            first = entry + 1


def _pairs(now: Message, changes: list[Change], pause: Pause) -> Iterator[_Pair]:
    root: Any = _Keyed(now)
    for path, new, old in reversed(changes):
        pause()
        if not path:
            root = type(now).FromString(new)
            continue
        here = root
        while len(path) > 1 and isinstance(here, _Keyed | _Listed):
            here, path = here.child(path[0]), path[1:]
        if isinstance(here, _Keyed | _Listed):
            here.put(path[0], old, new)
        else:
            apply(here, Change(path, old, new))
    return root.pairs(()) if isinstance(root, _Keyed) else iter([_Pair((), now, root)])


def cancel_out(now: Message, changes: list[Change]) -> bool:
    """Whether the message is as it was before these changes, unknown fields included."""

    def is_same(present: Sequence[Any], before: Sequence[Any]) -> bool:
        return len(present) == len(before) and all(
            identity(one) == identity(other) for one, other in zip(present, before, strict=True)
        )

    return all(
        is_same([present], [before]) if first is None else is_same(present, before)
        for _, present, before, first in _pairs(now, changes, lambda: None)
    )


def net_changes(now: Message, changes: list[Change], pause: Pause) -> Iterator[Change]:
    """What differs from the message before these changes, by paths that are valid now."""
    for path, present, before, first in _pairs(now, changes, pause):
        pause()
        if first is None:
            yield from map(Change.inverse, entry_differences(present, before, path))
        else:
            yield from map(Change.inverse, list_differences(present, before, path, first))

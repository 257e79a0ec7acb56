"""The one thing that ever changes a message: a small record that can be played both ways.

Changes address by path, because a child message that is held on to is silently detached when its
parent is replaced. They hold only what differs, so history stays small on a large file.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from google.protobuf.message import Message

from costviewer.errors import Error
from costviewer.graph.model import Path
from costviewer.progress import uncollected


class Packed(bytes):
    """A message as it is kept in a change: serialised, unknown fields included."""

    __slots__ = ()


def stored(value: Any) -> Any:
    if isinstance(value, Message):
        return Packed(value.SerializeToString(deterministic=True))
    return value


class Change(NamedTuple):
    """The field, list entry or map entry at `path` goes from `old` to `new`. None is absent."""

    path: Path
    old: Any
    new: Any

    def inverse(self) -> "Change":
        return Change(self.path, self.new, self.old)


def follow(root: Message, path: Path) -> Any:
    """What a path leads to. Every list index and map key on it must exist."""
    here: Any = root
    for step in path:
        here = getattr(here, step) if isinstance(here, Message) else here[step]
    return here


def is_list_container(container: Any) -> bool:
    return hasattr(container, "extend")


def apply(root: Message, change: Change) -> None:
    path, old, new = change
    if not path:
        root.ParseFromString(new)
        return
    parent, step = follow(root, path[:-1]), path[-1]
    if isinstance(parent, Message):
        if new is None:
            parent.ClearField(step)
        elif isinstance(new, Packed):
            parent.ClearField(step)
            getattr(parent, step).SetInParent()
            getattr(parent, step).MergeFromString(new)
        else:
            setattr(parent, step, new)
    elif new is None:
        del parent[step]
    elif old is None and is_list_container(parent):
        _insert(parent, step, new)
    elif isinstance(new, Packed):
        parent[step].ParseFromString(new)
    else:
        parent[step] = new


def _insert(container: Any, index: int, value: Any) -> None:
    if not isinstance(value, Packed):
        container.insert(index, value)
        return
    # Filled in place: inserting copies, and protobuf would hold on to the original too.
    container.insert(index, type(container.add())())
    del container[-1]
    container[index].MergeFromString(value)


def apply_all(root: Message, changes: Iterable[Change]) -> None:
    for change in changes:
        apply(root, change)


def reverted(changes: list[Change]) -> list[Change]:
    return [change.inverse() for change in reversed(changes)]


class Shift(NamedTuple):
    """A list's entry came (from None), went (to None) or moved."""

    path: Path
    origin: int | None
    destination: int | None

    def moved(self, index: int) -> int | None:
        """Where the entry is now that had this index."""
        if index == self.origin:
            return self.destination
        index -= self.origin is not None and index > self.origin
        return index + (self.destination is not None and index >= self.destination)


def shifted(path: Path, shifts: Iterable[Shift]) -> Path | None:
    """Where a path leads after these shifts. None if what it led to was removed."""
    for shift in shifts:
        depth = len(shift.path)
        if len(path) > depth and path[:depth] == shift.path:
            if (index := shift.moved(path[depth])) is None:
                return None
            path = (*shift.path, index, *path[depth + 1 :])
    return path


class Transaction:
    """The changes of one undo step, applied as they are made."""

    def __init__(self, root: Message) -> None:
        self._root: Message | None = root
        self.changes: list[Change] = []
        self.shifts: list[Shift] = []

    @property
    def root(self) -> Message:
        if self._root is None:
            raise Error("this edit is over: a builder works only inside its `with` block")
        return self._root

    def close(self) -> None:
        self._root = None

    def change(self, path: Path, old: Any, new: Any) -> None:
        # repr tells -0.0 from 0.0, and takes NaN as equal to itself.
        if repr(old) == repr(new) if isinstance(new, float) else old == new:
            return
        change = Change(path, old, new)
        apply(self.root, change)
        self.changes.append(change)
        if (old is None or new is None) and is_list_container(follow(self.root, path[:-1])):
            ends = (None, path[-1]) if old is None else (path[-1], None)
            self.shifts.append(Shift(path[:-1], *ends))

    def change_each(self, path: Path, field: str, values: Iterable[tuple[int, int, int]]) -> None:
        """A number in many entries of a list: each one's index, and its old and new value."""
        entries = follow(self.root, path)
        with uncollected():
            for index, old, new in values:
                if old != new:
                    setattr(entries[index], field, new)
                    # Quicker than calling the class.
                    self.changes.append(tuple.__new__(Change, ((*path, index, field), old, new)))

    def move(self, path: Path, origin: int, destination: int) -> None:
        entry = stored(follow(self.root, path)[origin])
        self.change((*path, origin), entry, None)
        self.change((*path, destination), None, entry)
        self.shifts[-2:] = [Shift(path, origin, destination)]

    def roll_back(self) -> None:
        apply_all(self.root, reverted(self.changes))

"""The small changes that turn one message into another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from google.protobuf.message import Message

from costviewer.builder.changes import Change, stored
from costviewer.builder.fields import Field, is_map
from costviewer.graph.model import Path
from costviewer.schema import is_repeated

# Aligning two lists takes up to the product of their lengths.
_MOST_TO_ALIGN = 4_000_000


def differences(old: Message, new: Message, path: Path = ()) -> Iterator[Change]:
    """Changes to apply in order. An index is valid in `old`, as a list is gone through backwards.

    Unknown fields are not compared, so they stay wherever their message does.
    """
    fields: Sequence[Field] = old.DESCRIPTOR.fields
    # One member of a oneof must go before another comes.
    for field in sorted(fields, key=lambda f: not f.has_presence or new.HasField(f.name)):
        name, at = field.name, (*path, field.name)
        before, after = getattr(old, name), getattr(new, name)
        if is_map(field):
            for key in sorted({*before, *after}):
                yield from entry_differences(before.get(key), after.get(key), (*at, key))
        elif is_repeated(field):
            yield from list_differences(before, after, at)
        elif field.has_presence:
            before = before if old.HasField(name) else None
            yield from entry_differences(before, after if new.HasField(name) else None, at)
        else:
            yield from entry_differences(before, after, at)


def identity(value: Any) -> Any:
    return repr(value) if isinstance(value, float) else stored(value)


def entry_differences(old: Any, new: Any, path: Path) -> Iterator[Change]:
    if identity(old) == identity(new):
        return
    if isinstance(old, Message) and isinstance(new, Message):
        yield from differences(old, new, path)
    else:
        yield Change(path, stored(old), stored(new))


def _alignment_keys(items: Sequence[Any]) -> list[Any]:
    return [getattr(item, "name", None) or identity(item) for item in items]


def list_differences(
    old: Sequence[Any], new: Sequence[Any], path: Path, first: int = 0
) -> Iterator[Change]:
    """`old` may be a stretch of its list, from the index `first` on."""
    before, after = _alignment_keys(old), _alignment_keys(new)
    runs: Sequence[tuple[str, int, int, int, int]] = [("", 0, len(old), 0, len(new))]
    if before != after:
        counts = Counter(after)
        if sum(counts[key] for key in before) <= _MOST_TO_ALIGN:
            runs = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for _, old_start, old_end, new_start, new_end in reversed(runs):
        paired = min(old_end - old_start, new_end - new_start)
        for index in reversed(range(old_start + paired, old_end)):
            yield Change((*path, first + index), stored(old[index]), None)
        for index in reversed(range(new_start + paired, new_end)):
            yield Change((*path, first + old_start + paired), None, stored(new[index]))
        for offset in reversed(range(paired)):
            at = (*path, first + old_start + offset)
            yield from entry_differences(old[old_start + offset], new[new_start + offset], at)

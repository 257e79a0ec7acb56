"""What differs from the saved file, in words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf.message import Message

from costviewer.builder.changes import Change, Packed
from costviewer.builder.fields import item_field, new_message
from costviewer.builder.net_effect import net_changes
from costviewer.document.inspection.summaries import summary
from costviewer.graph.text import shortened
from costviewer.progress import Pause


class Difference(NamedTuple):
    # The innermost named thing that it is in, which is mostly a node.
    owner: str
    field: str
    old: str
    new: str


def described(now: Message, unsaved: list[Change], pause: Pause) -> Iterator[Difference]:
    for change in net_changes(now, unsaved, pause):
        yield _describe(now, change)


def _describe(now: Message, change: Change) -> Difference:
    here: Any = now
    owner, where, field = "", "", None
    for depth, step in enumerate(change.path, 1):
        if isinstance(here, Message):
            field, where = here.DESCRIPTOR.fields_by_name[step], f"{where}.{step}"
            here = getattr(here, step) if depth < len(change.path) else None
        else:
            where += f"[{step}]"
            if depth < len(change.path) and (name := getattr(here := here[step], "name", "")):
                owner, where = name, ""

    def text(value: Any) -> str:
        item = item_field(field)
        if isinstance(value, Packed):
            value = type(new_message(item.message_type)).FromString(value)
        return "" if value is None else shortened(summary(item, value), 200) or '""'

    return Difference(owner, where.lstrip("."), text(change.old), text(change.new))

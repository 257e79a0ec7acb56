"""A record's label, which is mostly `[allocator] name = Op(input, input)`."""

import re
from typing import NamedTuple

_LABEL = re.compile(r" = ([^\s(]+)\(([^()]*)\)?")
# Within a task, and between tasks.
_RECEIVE = re.compile(r"(?:/_\d+|_[SG]\d+)+$")


class Label(NamedTuple):
    op: str = ""
    inputs: tuple[str, ...] = ()


def parsed(label: str) -> Label:
    found = _LABEL.search(label)
    return Label(found[1], tuple(filter(None, found[2].split(", ")))) if found else Label()


def before_transfer(source: str) -> str:
    """Receives are not traced. Each is named after the node whose tensor it brings."""
    return _RECEIVE.sub("", source)

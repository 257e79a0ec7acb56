"""Something that is wrong with a file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Fix(NamedTuple):
    title: str
    # It gets the builder of the problem's node, or else that of the file's whole message.
    apply: Callable[[Any], object]


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    message: str
    node: int | None = None
    node_name: str | None = None
    # The library function that the node is in.
    function: str | None = None
    # Where there is just one way to mend it.
    fix: Fix | None = field(default=None, compare=False)

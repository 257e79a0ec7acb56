"""A box of the Groups view, and what is inside it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from costviewer.graph.arrays import Ints

# The titles from the root down, so that it outlasts edits of the graph.
Key = tuple[str, ...]


class Sort(Enum):
    OPERATION = auto()
    LAYER = auto()
    # A scope that is no layer.
    SCOPE = auto()
    # Siblings whose names begin alike, such as `conv4_*`.
    FAMILY = auto()
    DEVICE = auto()
    # A stretch of the flow.
    REGION = auto()
    # Operations that lie between layers, or one with its constants.
    LOOSE = auto()
    PHASE = auto()
    STACK = auto()
    # A `while` of XLA's, with its body.
    LOOP = auto()


_INVENTED = frozenset({Sort.REGION, Sort.LOOSE, Sort.PHASE, Sort.STACK})


@dataclass(eq=False)
class Group:
    nodes: Ints
    title: str
    sort: Sort
    scope: str = ""
    # Gives its children in the order of the flow.
    split: "Callable[[], list[Group]]" = field(default=list, repr=False)
    # How many of the model's layers it holds.
    layers: int = 0
    # Equal for groups that do the same sort of thing.
    likeness: str = ""
    # Such as the layers that were fused into it.
    remark: str = ""
    # Inside a layer all edges count. Between layers only activations do.
    is_detail: bool = False
    key: Key = ()

    @property
    def is_operation(self) -> bool:
        return self.sort is Sort.OPERATION

    @property
    def is_invented(self) -> bool:
        return self.sort in _INVENTED

    @property
    def label(self) -> str:
        return f"{self.scope}/{self.title}" if self.scope else self.title

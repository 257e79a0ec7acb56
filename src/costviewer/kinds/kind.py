"""What the rest of the program needs to know of a kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from costviewer.builder.changes import Change, Transaction
from costviewer.graph.devices import Topology
from costviewer.graph.model import Graph, Path, Structure
from costviewer.graph.problems import Problem
from costviewer.progress import Pause

if TYPE_CHECKING:
    from costviewer.kinds.editor import Editor


class Site(ABC):
    """A graph's place in a message: how to read it, check it and edit it."""

    # Fields of a node that can change without changing the graph's structure.
    value_fields: frozenset[str] = frozenset()
    # Fields that hold a node's inputs. The window shows those by their producers' names.
    input_fields: frozenset[str] = frozenset()
    # Where the `AggregatedCost` entries are: the message whose `cost` field holds them.
    totals_path: Path | None = None

    @abstractmethod
    def read(self, root: Any) -> Graph: ...

    def graph_problems(self, graph: Graph) -> Iterator[Problem]:
        """Those that the graph alone shows."""
        return iter(())

    def message_problems(self, root: Any, graph: Graph, pause: Pause) -> Iterator[Problem]:
        """Those that take reading the message. An edit has to wait until the next `pause`."""
        return iter(())

    @abstractmethod
    def editor(self, transaction: Transaction, graph: Graph) -> "Editor": ...

    def reads(self, path: Path) -> bool:
        """Whether the graph depends on what is at this path, which lies outside its nodes."""
        return True

    def reread(self, root: Any, graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
        """The graph after these value fields changed in these nodes."""
        return self.read(root)

    def related(self, root: Any, graph: Graph, node: int) -> list[tuple[str, Path]]:
        """Messages elsewhere in the file that describe this node, with a title for each."""
        return []

    def mentions(self, root: Any, graph: Graph, node: int) -> list[str]:
        """Names that may be those of library functions that this node calls."""
        return []

    def touched(
        self, structure: Structure, changes: Sequence[Change]
    ) -> dict[str, set[int]] | None:
        """The nodes whose values changed, by field; None if the structure may have changed."""
        touched: dict[str, set[int]] = {}
        for change in changes:
            inside = structure.node_at(change.path)
            if inside is None:
                if self.reads(change.path):
                    return None
            elif inside[1] and inside[1][0] in self.value_fields:
                touched.setdefault(inside[1][0], set()).add(inside[0])
            else:
                return None
        return touched

    def refreshed(self, root: Any, graph: Graph, changes: Sequence[Change]) -> Graph:
        """Derive the graph again, only as far as the changes reach."""
        touched = self.touched(graph.structure, changes)
        if touched is None:
            return self.read(root)
        return self.reread(root, graph, touched) if touched else graph


def overlap(first: Path, second: Path) -> bool:
    """Whether one path leads into the other."""
    shared = min(len(first), len(second))
    return first[:shared] == second[:shared]


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    message_type: type[Message]
    site: Callable[[Any], Site]
    # Further graphs in the message, by name.
    functions: Callable[[Any], Mapping[str, Site]] = lambda message: {}
    # Lines for the summary: label and text.
    facts: Callable[[Any], Sequence[tuple[str, str]]] = lambda message: ()
    # Why a file of this kind has no costs, and how to get them.
    no_costs: str = ""
    takes_costs: bool = False
    # Whether TensorFlow refuses such a file for an error.
    is_loaded: bool = False
    topology: Callable[[Any], Topology] | None = None
    # For a kind whose files hold bare messages: the list in `message_type` that gathers them.
    list_field: str | None = None

    @property
    def file_type(self) -> Any:
        """The descriptor of a message as it stands in a file."""
        whole = self.message_type.DESCRIPTOR
        return whole.fields_by_name[self.list_field].message_type if self.list_field else whole

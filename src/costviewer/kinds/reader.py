"""Derives a graph from its place in a message, and again as far as an edit reaches."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from costviewer.builder.changes import Change
from costviewer.graph.model import Graph, Path, Structure


class GraphReader(ABC):
    # Fields of a node that can change without changing the graph's structure.
    value_fields: frozenset[str] = frozenset()
    # Where the `AggregatedCost` entries are: the message whose `cost` field holds them.
    totals_path: Path | None = None

    @abstractmethod
    def read(self, root: Any) -> Graph: ...

    def reads(self, path: Path) -> bool:
        """Whether the graph depends on what is at this path, which lies outside its nodes."""
        return True

    def reread(self, root: Any, graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
        """The graph after these value fields changed in these nodes."""
        return self.read(root)

    def restructured(self, root: Any, graph: Graph, changes: Sequence[Change]) -> Graph:
        """The graph after changes to more than values."""
        return self.read(root)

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
            return self.restructured(root, graph, changes)
        return self.reread(root, graph, touched) if touched else graph


def overlap(first: Path, second: Path) -> bool:
    """Whether one path leads into the other."""
    shared = min(len(first), len(second))
    return first[:shared] == second[:shared]

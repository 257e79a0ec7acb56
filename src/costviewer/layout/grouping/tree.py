"""The tree of groups. A group's children are worked out when they are first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.graph.columns import Column
from costviewer.graph.devices import short_device
from costviewer.graph.model import Graph
from costviewer.layout.grouping.scopes import scoped_names
from costviewer.layout.grouping.siblings import Facts
from costviewer.layout.grouping.splitting import Piece, Run, split

FIRST_SCREEN = 16
_INSIDE = 8
_MOST_SCOPES_INSIDE = 12
_MOST_OPERATIONS_INSIDE = 20
# The rest of a node's weight is its being a node, so that cheap regions get boxes too.
_COST_WEIGHT = 0.8
_SHORT_EDGE = 8

Key = tuple[int, ...]


@dataclass(eq=False)
class Group:
    """A group, or with one node an operation. Its key outlasts edits of the graph."""

    key: Key
    nodes: Ints
    scope: str = ""
    title: str = ""
    known_children: "list[Group] | None" = field(default=None, repr=False)

    @property
    def is_operation(self) -> bool:
        return len(self.nodes) == 1 and bool(self.key)

    @property
    def label(self) -> str:
        return f"{self.scope}/{self.title}" if self.scope else self.title


class Grouping:
    def __init__(self, graph: Graph, costs: Column | None, by_device: bool = False) -> None:
        self.structure, self.by_device = graph.structure, by_device
        self._graph, self._costs = graph, costs
        self.root = Group((), np.flatnonzero(graph.structure.operations))

    @cached_property
    def _shares(self) -> Floats:
        """Of the cost; in a graph that has none, of the nodes."""
        sizes = np.abs(self._costs.values.astype(float)) if self._costs else np.zeros(1)
        sizes = sizes if sizes.any() else self.structure.operations.astype(float)
        shares: Floats = sizes / max(sizes.sum(), 1)
        return shares

    @cached_property
    def _facts(self) -> Facts:
        graph, depth = self._graph, self.structure.flow.depth
        weights = _COST_WEIGHT * self._shares + (1 - _COST_WEIGHT) / len(graph)
        names = scoped_names(graph, weights)
        if self.by_device:
            devices = [short_device(d).strip("/").replace("/", " ") for d in graph.devices.names]
            codes = graph.devices.codes.tolist()
            names = [f"{devices[c] or 'no device'}/{n}" for c, n in zip(codes, names, strict=True)]
        real = self.structure.real_edges
        source, target = graph.edges.source[real], graph.edges.target[real]
        short = np.abs(depth[source] - depth[target]) <= _SHORT_EDGE
        return Facts(names, depth, weights, source[short], target[short])

    def children(self, group: Group) -> list[Group]:
        """In the order of the flow."""
        if group.known_children is None:
            group.known_children = [
                Group((*group.key, place), piece.nodes, piece.scope, piece.title)
                for place, piece in enumerate(self._pieces(group))
            ]
        return group.known_children

    def _pieces(self, group: Group) -> list[Piece]:
        nodes = group.nodes
        if group.is_operation or not len(nodes):
            return []
        if len(nodes) <= (_MOST_OPERATIONS_INSIDE if group.key else FIRST_SCREEN):
            in_flow = nodes[np.argsort(self.structure.flow.depth[nodes], kind="stable")]
            return [Piece(node, "", "") for node in in_flow.reshape(-1, 1)]
        whole = Run.of(self._facts, nodes)
        if not group.key and self.by_device and not whole.siblings.scope:
            return [Piece.of(run) for run in whole.each()]
        if not group.key:
            return split(self._facts, [whole], FIRST_SCREEN, self._shares)
        few = len(whole.siblings) <= _MOST_SCOPES_INSIDE
        return split(self._facts, whole.each() if few else [whole], 4 if few else _INSIDE)

    def lineage(self, node: int) -> Iterator[Group]:
        """The groups that hold a node, outermost first, and last the node itself."""
        group: Group | None = self.root
        while group := next(
            (g for g in self.children(group or self.root) if node in g.nodes), None
        ):
            yield group

    def carried_over(self, graph: Graph, costs: Column | None, in_old: Ints) -> "Grouping":
        """The same groups for an edited graph. A new node joins the group of a neighbour."""
        grouping = Grouping(graph, costs, self.by_device)
        was_grouped = np.append(self.structure.operations, False)[in_old]
        if not was_grouped.any():
            return grouping
        anchor = np.where(was_grouped, in_old, -1)
        for near, far in (
            (graph.edges.target, graph.edges.source),
            (graph.edges.source, graph.edges.target),
        ):
            helps = (anchor[near] < 0) & (anchor[far] >= 0)
            anchor[near[helps]] = anchor[far[helps]]
        alone = anchor < 0
        pending = [(self.root, grouping.root)]
        while pending:
            old, new = pending.pop()
            if old.known_children is None:
                continue
            place = np.full(len(self.structure.names) + 1, -1)
            for index, child in enumerate(old.known_children):
                place[child.nodes] = index
            homes = np.where(alone[new.nodes], -1, place[anchor[new.nodes]])
            children, strays = [], new.nodes[homes < 0].tolist()
            for index, child in enumerate(old.known_children):
                nodes = new.nodes[homes == index]
                if child.is_operation:
                    strays += nodes[~was_grouped[nodes]].tolist()
                    nodes = nodes[was_grouped[nodes]]
                if len(nodes):
                    children.append(replace(child, nodes=nodes, known_children=None))
                    pending += [(child, children[-1])] * (len(nodes) > 1)
            free = max((child.key[-1] for child in old.known_children), default=-1) + 1
            children += [Group((*new.key, free + i), np.array([n])) for i, n in enumerate(strays)]
            new.known_children = children
        return grouping

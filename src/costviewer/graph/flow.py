"""The order in which data flows through a graph that may have cycles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from costviewer.graph.arrays import Ints, Mask, distinct_pairs, grouped, ints, laid_out


def cycles(source: Ints, target: Ints) -> list[list[int]]:
    """The sets of two or more nodes that all reach each other."""
    import networkx as nx

    digraph: nx.DiGraph[int] = nx.DiGraph()
    digraph.add_edges_from(zip(source.tolist(), target.tolist(), strict=True))
    return sorted(sorted(s) for s in nx.strongly_connected_components(digraph) if len(s) > 1)


def reached(start: Mask, source: Ints, target: Ints) -> Mask:
    """From these nodes along these edges, themselves included."""
    onward = ~start[target]
    following, bounds = laid_out(source[onward], target[onward], len(start))
    leads_on = np.bincount(source[onward], minlength=len(start)) > 0
    seen, pending = start.tolist(), np.flatnonzero(start & leads_on).tolist()
    for node in pending:
        for other in following[bounds[node] : bounds[node + 1]]:
            if not seen[other]:
                seen[other] = True
                pending.append(other)
    return np.array(seen, bool)


def components(size: int, first: Ints, second: Ints) -> Ints:
    """Each node's connected component under these pairs, named after its first node."""
    leader = np.arange(size)
    while len(first):
        np.minimum.at(leader, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(above := leader[leader], leader):
            leader = above
        first, second = leader[first], leader[second]
        apart = first != second
        first, second = first[apart], second[apart]
    return leader


def topological_order(size: int, source: Ints, target: Ints) -> list[int]:
    """A topological order of the nodes that no cycle leads to."""
    consumers, bounds = laid_out(source, target, size)
    waiting = np.bincount(target, minlength=size).tolist()
    order = [node for node in range(size) if not waiting[node]]
    for node in order:
        for consumer in consumers[bounds[node] : bounds[node + 1]]:
            waiting[consumer] -= 1
            if not waiting[consumer]:
                order.append(consumer)
    return order


@dataclass(frozen=True, eq=False)
class Flow:
    """The graph with each cycle drawn together into one stage. Stages are in topological order."""

    stage: Ints
    size: int
    source: Ints
    target: Ints
    cycles: list[list[int]]

    @classmethod
    def of(cls, size: int, source: Ints, target: Ints) -> "Flow":
        source, target = source[source != target], target[source != target]
        leader, loops = np.arange(size), []
        order = topological_order(size, source, target)
        # NetworkX is several times slower than that order, so it sees only what is left out of it.
        if len(order) < size:
            stuck = np.ones(size, bool)
            stuck[order] = False
            loops = cycles(source[stuck[source]], target[stuck[source]])
            for members in loops:
                leader[members] = members[0]
            between = leader[source] != leader[target]
            source, target = leader[source[between]], leader[target[between]]
            order = [
                node for node in topological_order(size, source, target) if leader[node] == node
            ]
        rank = np.zeros(size, np.int64)
        rank[order] = np.arange(len(order))
        source, target, _ = distinct_pairs(rank[source], rank[target])
        return cls(rank[leader], len(order), source, target, loops)

    @cached_property
    def producers(self) -> list[list[int]]:
        return grouped(self.target, self.source, self.size)

    @cached_property
    def depth(self) -> Ints:
        """Each node's step in the flow, with constants and reads put just before their use."""
        source, target = self.source.tolist(), self.target.tolist()
        early = [0] * self.size
        for producer, consumer in zip(source, target, strict=True):
            if early[consumer] <= early[producer]:
                early[consumer] = early[producer] + 1
        fan_in = np.bincount(self.target, minlength=self.size)
        fan_out = np.bincount(self.source, minlength=self.size)
        sinks_down = ((fan_in <= 1) & (fan_out > 0)).tolist()
        never = self.size + 1
        depth = [never if sinks else step for sinks, step in zip(sinks_down, early, strict=True)]
        for producer, consumer in zip(reversed(source), reversed(target), strict=True):
            if sinks_down[producer] and depth[producer] >= depth[consumer]:
                depth[producer] = depth[consumer] - 1
        return ints(depth)[self.stage]

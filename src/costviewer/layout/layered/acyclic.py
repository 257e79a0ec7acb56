"""Which links to turn against the flow, and the earliest layer of each node after that."""

import heapq
from itertools import islice
from typing import TypeAlias

import networkx as nx
import numpy as np

from costviewer.graph.arrays import Ints, Mask, ints
from costviewer.layout.layered.links import Links, Pulse, batches

Digraph: TypeAlias = "nx.DiGraph[int]"


def earliest_layers(links: Links, pulse: Pulse) -> tuple[Ints, Mask]:
    """Each node's layer, and the links that point up. The links must be distinct."""
    digraph = _digraph(links, pulse)
    layer = _generations(digraph, links.size, pulse)
    turn = np.zeros(len(links), bool)
    if (layer < 0).any():
        cycle = np.full(links.size, -1)
        for number, members in enumerate(nx.strongly_connected_components(digraph)):
            if number % 4096 == 0:
                pulse()
            if len(members) > 1:
                cycle[list(members)] = number
        inside = (cycle[links.upper] >= 0) & (cycle[links.upper] == cycle[links.lower])
        entered = np.bincount(links.lower[~inside], minlength=links.size) > 0
        rank = _unrolled(links.only(inside), entered, pulse)
        turn = inside & (rank[links.upper] > rank[links.lower])
        backward = list(zip(links.upper[turn].tolist(), links.lower[turn].tolist(), strict=True))
        digraph.remove_edges_from(backward)
        digraph.add_edges_from((target, source) for source, target in backward)
        layer = _generations(digraph, links.size, pulse)
    # Its cached views refer back to it, so it would otherwise wait for the cycle collector.
    digraph.clear()
    return layer, turn


def _digraph(links: Links, pulse: Pulse) -> Digraph:
    digraph: Digraph = nx.DiGraph()
    nodes = range(links.size)
    for batch in batches(links.size, pulse):
        digraph.add_nodes_from(nodes[batch])
    pairs = zip(links.upper.tolist(), links.lower.tolist(), strict=True)
    for batch in batches(len(links), pulse):
        digraph.add_edges_from(islice(pairs, batch.stop - batch.start))
    return digraph


def _generations(digraph: Digraph, size: int, pulse: Pulse) -> Ints:
    """The longest path to each node, or -1 where a cycle leads to it."""
    layer = [-1] * size
    try:
        for depth, generation in enumerate(nx.topological_generations(digraph)):
            if depth % 512 == 0:
                pulse()
            for node in generation:
                layer[node] = depth
    except nx.NetworkXUnfeasible:
        pass
    return ints(layer)


def _unrolled(links: Links, entered: Mask, pulse: Pulse) -> Ints:
    """An order of the nodes on cycles, in which little weight points backward.

    Next is always the node that waits for the least weight. Among equals it is one that the flow
    has reached, which opens a loop at its head.
    """
    outputs: dict[int, list[tuple[int, float]]] = {}
    for source, target, weight in zip(
        links.upper.tolist(), links.lower.tolist(), links.weights.tolist(), strict=True
    ):
        outputs.setdefault(source, []).append((target, weight))
    awaited = np.bincount(links.lower, links.weights, links.size).tolist()
    queue = [(awaited[node], not entered[node], node) for node in outputs]
    heapq.heapify(queue)
    rank, placed = [-1] * links.size, 0
    while queue:
        node = heapq.heappop(queue)[2]
        if rank[node] >= 0:
            continue
        if placed % 4096 == 0:
            pulse()
        rank[node], placed = placed, placed + 1
        for target, weight in outputs[node]:
            awaited[target] -= weight
            heapq.heappush(queue, (awaited[target], False, target))
    return ints(rank)

"""Which links to turn against the flow, and the earliest layer of each node after that."""

import heapq

import numpy as np

from costviewer.graph.arrays import Ints, Mask, ints, starts_of
from costviewer.graph.flow import cycles
from costviewer.layout.layered.links import Links, Pulse


def earliest_layers(links: Links, pulse: Pulse) -> tuple[Ints, Mask]:
    """Each node's layer, and the links that point up. The links must be distinct."""
    layer, turn = _generations(links, pulse), np.zeros(len(links), bool)
    if (layer < 0).any():
        cycle, stuck = np.full(links.size, -1), links.only(layer[links.upper] < 0)
        for number, members in enumerate(cycles(stuck.upper, stuck.lower)):
            cycle[members] = number
        inside = (cycle[links.upper] >= 0) & (cycle[links.upper] == cycle[links.lower])
        entered = np.bincount(links.lower[~inside], minlength=links.size) > 0
        rank = _unrolled(links.only(inside), entered, pulse)
        turn = inside & (rank[links.upper] > rank[links.lower])
        layer = _generations(links.turned(turn), pulse)
    return layer, turn


def _generations(links: Links, pulse: Pulse) -> Ints:
    """The longest path to each node, or -1 where a cycle leads to it."""
    lowers, bounds = (
        links.lower[np.argsort(links.upper)].tolist(),
        starts_of(links.fan_out()).tolist(),
    )
    waiting, layer = links.fan_in().tolist(), np.where(links.fan_in(), -1, 0).tolist()
    ready = [node for node in range(links.size) if not waiting[node]]
    for count, node in enumerate(ready):
        if not count % 16384:
            pulse()
        for lower in lowers[bounds[node] : bounds[node + 1]]:
            waiting[lower] -= 1
            if not waiting[lower]:
                layer[lower] = layer[node] + 1
                ready.append(lower)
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

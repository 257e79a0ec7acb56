"""Which of the unconnected parts of a drawing stands to the left of which."""

import heapq

import numpy as np

from costviewer.graph.arrays import Ints
from costviewer.layout.layered.grid import Grid


def tracks(grid: Grid) -> Ints:
    """For each vertex, the upright strip that its part is in, numbered from the left.

    A part takes the first strip that is free. If each stood to the right of those that began
    before it, an optimiser's many updates would form a staircase.
    """
    leaders, part = np.unique(grid.steps.components(), return_inverse=True)
    tops, bottoms = np.full(len(leaders), grid.depth), np.zeros(len(leaders), np.int64)
    np.minimum.at(tops, part, grid.layer)
    np.maximum.at(bottoms, part, grid.layer)
    from_top = np.argsort(tops, kind="stable")
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    taken = []
    for top, bottom in zip(tops[from_top].tolist(), bottoms[from_top].tolist(), strict=True):
        while busy and busy[0][0] < top:
            heapq.heappush(free, heapq.heappop(busy)[1])
        taken.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (bottom, taken[-1]))
    track = np.empty_like(tops)
    track[from_top] = taken
    return track[part]

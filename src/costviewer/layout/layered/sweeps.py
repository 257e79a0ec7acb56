"""Orders of the vertices that come from walking the graph. An order lists them layer by layer."""

from itertools import pairwise
from random import Random

import numpy as np

from costviewer.graph.arrays import Ints, ints, starts_of
from costviewer.layout.layered.grid import Grid, inverse
from costviewer.layout.layered.links import Pulse, batches


def _neighbours(own: Ints, other: Ints, size: int, pulse: Pulse) -> list[tuple[int, ...]]:
    """Tuples, because the cycle collector would walk a million lists again and again."""
    flat = other[np.argsort(own, kind="stable")].tolist()
    bounds = starts_of(np.bincount(own, minlength=size))
    neighbours = []
    for batch in batches(size, pulse):
        some = bounds[batch.start : batch.stop + 1].tolist()
        neighbours += [tuple(flat[start:end]) for start, end in pairwise(some)]
    return neighbours


class Sweeper:
    def __init__(self, grid: Grid, pulse: Pulse) -> None:
        self._grid, self._pulse = grid, pulse
        steps = grid.steps
        self._above = _neighbours(steps.lower, steps.upper, len(grid), pulse)
        self._below = _neighbours(steps.upper, steps.lower, len(grid), pulse)
        self._rows = [(a, b) for a, b in pairwise(grid.layer_starts.tolist()) if b - a > 1]
        self._shuffles = 0

    def shuffle(self) -> None:
        """Makes the searches that follow take other turns."""
        self._shuffles += 1
        random = Random(self._shuffles)
        for side in self._above, self._below:
            for vertex, others in enumerate(side):
                if len(others) > 2:
                    side[vertex] = tuple(sorted(others, key=lambda _: random.random()))
                elif len(others) == 2 and random.getrandbits(1):
                    side[vertex] = others[::-1]

    def depth_first(self, downward: bool) -> Ints:
        """The order in which a search meets the vertices, which leaves a tree uncrossed."""
        layer = self._grid.layer
        ahead, behind = (self._below, self._above) if downward else (self._above, self._below)
        met, count = [-1] * len(layer), 0
        for root in np.argsort(layer if downward else -layer, kind="stable").tolist():
            stack = [root]
            while stack:
                vertex = stack.pop()
                if met[vertex] < 0:
                    met[vertex], count = count, count + 1
                    stack += behind[vertex]
                    stack += ahead[vertex][::-1]
                    if not count % 16384:
                        self._pulse()
        return np.lexsort((ints(met), layer))

    def swept(self, order: Ints, downward: bool) -> Ints:
        """Sorts each layer in turn by the mean place of its neighbours in the layer before."""
        behind = self._above if downward else self._below
        vertices, place = order.tolist(), inverse(order).tolist()
        for count, (start, end) in enumerate(self._rows if downward else self._rows[::-1]):
            if not count % 1024:
                self._pulse()
            # A layer whose neighbours are in order already, as most are, stays as it is.
            keyed, last, is_sorted = [], -1.0, True
            for slot in range(start, end):
                if others := behind[vertex := vertices[slot]]:
                    key = 0.0
                    for other in others:
                        key += place[other]
                    key /= len(others)
                    keyed.append((key, slot, vertex))
                    if key < last:
                        is_sorted = False
                    last = key
            if not is_sorted:
                for old, new in zip(keyed, sorted(keyed), strict=True):
                    if old is not new:
                        vertices[old[1]], place[new[2]] = new[2], old[1]
        return ints(vertices)


def with_parallel_lanes(grid: Grid, order: Ints, pulse: Pulse) -> Ints:
    """Moves each crossing of two lanes down to where one of them ends, so both can be straight."""
    lanes = grid.steps.only(grid.in_lane)
    if len(lanes) < 2:
        return order
    bounds = np.flatnonzero(np.diff(grid.gap[grid.in_lane], prepend=-1, append=-1)).tolist()
    uppers, lowers = lanes.upper.tolist(), lanes.lower.tolist()
    place = inverse(order).tolist()
    for count, (start, end) in enumerate(pairwise(bounds)):
        if not count % 4096:
            pulse()
        if end - start > 1:
            slots = sorted([place[vertex] for vertex in lowers[start:end]])
            # A lane's vertices are numbered from the top.
            from_left = sorted(uppers[start:end], key=place.__getitem__)
            for slot, vertex in zip(slots, from_left, strict=True):
                place[vertex + 1] = slot
    return inverse(ints(place))

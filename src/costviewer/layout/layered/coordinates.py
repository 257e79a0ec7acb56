"""How far across each vertex lies: blocks move toward their neighbours, and keep their distance."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints, distinct_pairs, ints, starts_of
from costviewer.layout.layered.blocks import blocks_of
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse

_SHOVES = 4
_NUDGES = 12
# A slight pull to the middle gathers what no edge holds.
_GRAVITY = 0.02


def centres(grid: Grid, order: Ints, left: Floats, right: Floats, pulse: Pulse) -> Floats:
    """`left` and `right` are the room that each vertex needs on either side of its centre."""
    block = blocks_of(grid, order, pulse)
    size = int(block.max()) + 1
    beside = grid.layer[order[:-1]] == grid.layer[order[1:]]
    first, second = order[:-1][beside], order[1:][beside]
    spacing = _Spacing(size, block[first], block[second], right[first] + left[second])

    steps = grid.steps.only(block[grid.steps.upper] != block[grid.steps.lower])
    own = block[np.concatenate([steps.upper, steps.lower])]
    other = block[np.concatenate([steps.lower, steps.upper])]
    total = np.bincount(own, minlength=size) + _GRAVITY

    packed = _packed(grid, order, left, right)
    x = spacing.shoved(np.bincount(block, packed) / np.bincount(block))
    for turn in range(_SHOVES + _NUDGES if size > 1 else 0):
        pulse()
        wish = np.bincount(own, x[other], size) / total
        x = spacing.shoved((x + wish) / 2) if turn < _SHOVES else spacing.nudged(x, wish)
    return x[block]


def _packed(grid: Grid, order: Ints, left: Floats, right: Floats) -> Floats:
    """The centres if each layer were packed tight around 0."""
    edges = np.concatenate([[0], np.cumsum((left + right)[order])])
    middles = (edges[grid.layer_starts[:-1]] + edges[grid.layer_starts[1:]]) / 2
    x = np.empty(len(grid))
    x[order] = edges[:-1] + left[order]
    return x - middles[grid.layer]


class _Spacing:
    """The least distance between each two blocks that are side by side."""

    def __init__(self, size: int, first: Ints, second: Ints, distances: Floats) -> None:
        first, second, which = distinct_pairs(first, second)
        least = np.zeros(len(first))
        np.maximum.at(least, which, distances)
        order = _from_left(size, first, second)
        self._first, self._second, self._least = first[order], second[order], least[order]
        self._lists = self._first.tolist(), self._second.tolist(), self._least.tolist()

    def shoved(self, wish: Floats) -> Floats:
        """The mean of making room by pushing right, and by pushing left."""
        firsts, seconds, distances = self._lists
        rightward, leftward = wish.tolist(), wish.tolist()
        for first, second, least in zip(firsts, seconds, distances, strict=True):
            if rightward[second] < rightward[first] + least:
                rightward[second] = rightward[first] + least
        for first, second, least in zip(firsts[::-1], seconds[::-1], distances[::-1], strict=True):
            if leftward[first] > leftward[second] - least:
                leftward[first] = leftward[second] - least
        mean: Floats = (np.array(rightward) + np.array(leftward)) / 2
        return mean

    def nudged(self, x: Floats, wish: Floats) -> Floats:
        """Moves blocks toward their wishes through free room only: first right, then left."""
        limit = np.maximum(wish, x)
        np.minimum.at(limit, self._first, x[self._second] - self._least)
        x = np.maximum(limit, x)
        limit = np.minimum(wish, x)
        np.maximum.at(limit, self._second, x[self._first] + self._least)
        return np.minimum(limit, x)


def _from_left(size: int, first: Ints, second: Ints) -> Ints:
    """The pairs, given sorted by `first`, so that those into a block precede those out of it."""
    bounds, seconds = starts_of(np.bincount(first, minlength=size)).tolist(), second.tolist()
    waiting = np.bincount(second, minlength=size).tolist()
    ready = [block for block in range(size) if not waiting[block]]
    pairs = []
    for block in ready:
        for pair in range(bounds[block], bounds[block + 1]):
            pairs.append(pair)
            waiting[seconds[pair]] -= 1
            if not waiting[seconds[pair]]:
                ready.append(seconds[pair])
    return ints(pairs)

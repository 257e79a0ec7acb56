"""The room that blocks must leave between them."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints, distinct_pairs, ints, starts_of
from costviewer.layout.layered.grid import Grid


class Spacing:
    """The least distance between each two blocks that are side by side."""

    def __init__(self, grid: Grid, order: Ints, block: Ints, left: Floats, right: Floats) -> None:
        """`left` and `right` are the room that each vertex needs on either side of its centre."""
        self.block, self.size = block, int(block.max()) + 1
        beside = grid.layer[order[:-1]] == grid.layer[order[1:]]
        one, next_one = order[:-1][beside], order[1:][beside]
        first, second, which = distinct_pairs(block[one], block[next_one])
        least = np.zeros(len(first))
        np.maximum.at(least, which, right[one] + left[next_one])
        pairs = _from_left(self.size, first, second)
        self._first, self._second, self._least = first[pairs], second[pairs], least[pairs]
        self._lists = self._first.tolist(), self._second.tolist(), self._least.tolist()

    def row_widths(self) -> Floats:
        """The width of the widest row of blocks, each beside the next, that each block is in."""
        rightward, leftward = self._pushed(np.zeros(self.size))
        return rightward - leftward

    def shoved(self, wish: Floats) -> Floats:
        """The mean of making room by pushing right, and by pushing left."""
        rightward, leftward = self._pushed(wish)
        return (rightward + leftward) / 2

    def nudged(self, x: Floats, wish: Floats) -> Floats:
        """Moves blocks toward their wishes through free room only: first right, then left."""
        limit = np.maximum(wish, x)
        np.minimum.at(limit, self._first, x[self._second] - self._least)
        x = np.maximum(limit, x)
        limit = np.minimum(wish, x)
        np.maximum.at(limit, self._second, x[self._first] + self._least)
        return np.minimum(limit, x)

    def _pushed(self, wish: Floats) -> tuple[Floats, Floats]:
        firsts, seconds, distances = self._lists
        rightward, leftward = wish.tolist(), wish.tolist()
        for first, second, least in zip(firsts, seconds, distances, strict=True):
            if rightward[second] < rightward[first] + least:
                rightward[second] = rightward[first] + least
        for first, second, least in zip(firsts[::-1], seconds[::-1], distances[::-1], strict=True):
            if leftward[first] > leftward[second] - least:
                leftward[first] = leftward[second] - least
        return np.array(rightward), np.array(leftward)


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

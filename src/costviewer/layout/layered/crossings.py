"""Counts crossings, and splices two orders into one that has no more than either."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask, ranges, starts_of
from costviewer.layout.layered.grid import Grid, inverse
from costviewer.layout.layered.trunk import Trunk

# When two steps that should both be vertical cross, one has to bend.
_BEND_COST = 2


class Rivals:
    """The pairs of steps that can cross: those in the same gap that share no vertex."""

    def __init__(self, grid: Grid, trunk: Trunk) -> None:
        self._grid = grid
        following = np.arange(1, len(grid.steps) + 1)
        counts = np.searchsorted(grid.gap, grid.gap, side="right") - following
        one, other = np.repeat(following - 1, counts), ranges(following, counts)
        upper, lower = grid.steps.upper, grid.steps.lower
        apart = (upper[one] != upper[other]) & (lower[one] != lower[other])
        one, other = one[apart], other[apart]
        self.uppers, self.lowers = (upper[one], upper[other]), (lower[one], lower[other])
        self.gap = grid.gap[one]
        self.costs = np.where(trunk.rigid[one] & trunk.rigid[other], _BEND_COST, 1)
        self._per_gap = np.bincount(self.gap, minlength=grid.depth - 1)
        self._busy = np.flatnonzero(self._per_gap)
        self._starts = starts_of(self._per_gap)[self._busy]
        self._per_gap = self._by_gap(self.costs)
        starts = grid.layer_starts
        self._layer_of_slot = np.repeat(np.arange(grid.depth), np.diff(starts))
        self._mirror = (starts[:-1] + starts[1:] - 1)[self._layer_of_slot] - np.arange(len(grid))

    def crossings(self, order: Ints) -> int:
        above, below = self._sides(order)
        return int(np.count_nonzero(above != below))

    def direct_crossings(self, x: Floats) -> int:
        """Crossings of straight lines between the boxes. Unlike routes, they also count detours."""
        x = self._grid.straightened(x)
        above, below = (x[one] - x[other] for one, other in (self.uppers, self.lowers))
        return int(np.count_nonzero(above * below < -1e-3))

    def spliced(self, order: Ints, other: Ints) -> Ints:
        """Takes each layer from one of the orders, as it is or mirrored, for the fewest crossings.

        A deep graph has many independent tangles, and no one attempt solves them all.
        """
        sides = self._sides(order), self._sides(other)
        straight = np.array(
            [self._by_gap((a != b) * self.costs) for a, _ in sides for _, b in sides]
        )
        # Mirroring one layer crosses exactly the pairs that did not cross.
        twisted = self._per_gap - straight
        costs = np.minimum(straight, twisted).T.tolist()
        twists = (twisted < straight).T.tolist()

        keeping, taking = 0, 0
        came_from = []
        for keep, keep_take, take_keep, take in costs:
            came_from.append(
                (taking + take_keep < keeping + keep, taking + take < keeping + keep_take)
            )
            keeping, taking = (
                min(keeping + keep, taking + take_keep),
                min(keeping + keep_take, taking + take),
            )
        taken, mirrored = [taking < keeping], [False]
        for origins, twist in zip(reversed(came_from), reversed(twists), strict=True):
            below = taken[-1]
            taken.append(origins[below])
            mirrored.append(mirrored[-1] != twist[2 * taken[-1] + below])
        best = np.where(np.array(taken[::-1])[self._layer_of_slot], other, order)
        return np.where(np.array(mirrored[::-1])[self._layer_of_slot], best[self._mirror], best)

    def _sides(self, order: Ints) -> tuple[Mask, Mask]:
        """Whether the first of each pair is on the left, at the top and at the bottom."""
        place = inverse(order)
        uppers, lowers = self.uppers, self.lowers
        return place[uppers[0]] < place[uppers[1]], place[lowers[0]] < place[lowers[1]]

    def _by_gap(self, costs: Ints) -> Ints:
        counts = np.zeros_like(self._per_gap)
        counts[self._busy] = np.add.reduceat(costs, self._starts)
        return counts

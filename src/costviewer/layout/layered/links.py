"""The edges that the layout works with: one for each pair of boxes that are joined."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask, distinct_pairs
from costviewer.graph.flow import components

# Called between steps, so that the work can be cancelled.
Pulse = Callable[[], None]

_BATCH = 20_000


def batches(size: int, pulse: Pulse) -> Iterator[slice]:
    for start in range(0, size, _BATCH):
        pulse()
        yield slice(start, start + _BATCH)


@dataclass(frozen=True, eq=False)
class Links:
    """Weighted pairs of the nodes from 0 to `size`."""

    size: int
    upper: Ints
    lower: Ints
    weights: Floats

    def __len__(self) -> int:
        return len(self.upper)

    def only(self, keep: Mask | Ints) -> "Links":
        return Links(self.size, self.upper[keep], self.lower[keep], self.weights[keep])

    def turned(self, turn: Mask) -> "Links":
        upper = np.where(turn, self.lower, self.upper)
        return Links(self.size, upper, self.upper + self.lower - upper, self.weights)

    def merged(self) -> tuple["Links", Ints]:
        """One link for each pair, with the sum of their weights, and which each link became."""
        upper, lower, which = distinct_pairs(self.upper, self.lower)
        weights = np.bincount(which, self.weights, len(upper)).astype(np.float64)
        return Links(self.size, upper, lower, weights), which

    def spans(self, layer: Ints) -> Ints:
        return layer[self.lower] - layer[self.upper]

    def fan_in(self) -> Ints:
        return np.bincount(self.lower, minlength=self.size)

    def fan_out(self) -> Ints:
        return np.bincount(self.upper, minlength=self.size)

    def components(self) -> Ints:
        return components(self.size, self.upper, self.lower)

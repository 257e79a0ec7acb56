"""The layered graph, in which a long link has a vertex in each layer that it passes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask, ranges, starts_of
from costviewer.layout.layered.links import Links


@dataclass(frozen=True, eq=False)
class Grid:
    """The boxes are the first vertices. The lanes follow, link by link, each from the top."""

    boxes: int
    layer: Ints
    links: Links
    # Each joins two layers that are next to each other.
    steps: Links
    # By link.
    lane_starts: Ints

    @classmethod
    def of(cls, layer: Ints, links: Links) -> "Grid":
        spans = links.spans(layer)
        lane_starts = links.size + starts_of(spans - 1)
        step_starts = starts_of(spans)
        lower = ranges(lane_starts[:-1], spans)
        upper = lower - 1
        upper[step_starts[:-1]] = links.upper
        lower[step_starts[1:] - 1] = links.lower
        layers = np.concatenate([layer, ranges(layer[links.upper] + 1, spans - 1)])
        steps = Links(len(layers), upper, lower, np.repeat(links.weights, spans))
        by_layer = np.argsort(layers[upper], kind="stable")
        return cls(links.size, layers, links, steps.only(by_layer), lane_starts)

    def __len__(self) -> int:
        return len(self.layer)

    @cached_property
    def layer_starts(self) -> Ints:
        """Where each layer begins in a list of the vertices by layer."""
        return starts_of(np.bincount(self.layer))

    @property
    def depth(self) -> int:
        return len(self.layer_starts) - 1

    @cached_property
    def gap(self) -> Ints:
        """The layer above each step. The steps are sorted by it."""
        return self.layer[self.steps.upper]

    @cached_property
    def in_lane(self) -> Mask:
        """The steps that touch no box."""
        return (self.steps.upper >= self.boxes) & (self.steps.lower >= self.boxes)

    @cached_property
    def in_chain(self) -> Mask:
        """The steps that are the only way out of one box, and the only way into the next."""
        steps = self.steps
        alone: Mask = (steps.fan_out()[steps.upper] == 1) & (steps.fan_in()[steps.lower] == 1)
        return alone & (steps.upper < self.boxes) & (steps.lower < self.boxes)

    def straightened(self, x: Floats) -> Floats:
        """`x` with each lane moved onto the straight line between its boxes."""
        upper, lower, share = self._lane_ends
        return np.concatenate([x[: self.boxes], x[upper] + (x[lower] - x[upper]) * share])

    @cached_property
    def _lane_ends(self) -> tuple[Ints, Ints, Floats]:
        lengths = np.diff(self.lane_starts)
        upper, lower = np.repeat(self.links.upper, lengths), np.repeat(self.links.lower, lengths)
        top = self.layer[upper]
        return upper, lower, (self.layer[self.boxes :] - top) / (self.layer[lower] - top)


def inverse(order: Ints) -> Ints:
    """Turns a list of vertices into each one's place in it, and back."""
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return place

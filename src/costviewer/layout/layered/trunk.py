"""Finds the main line of the flow, and of each branch, which are the ones to draw straight."""

from dataclasses import dataclass

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse, batches

# A path gains little from a lane, so that the trunk goes through the boxes and not past them.
_LANE_WORTH = 0.01


@dataclass(frozen=True, eq=False)
class Trunk:
    # The steps that should be vertical: lanes, chains and the heaviest path.
    rigid: Mask
    # The steps gap by gap, each gap's from the most to the least worth keeping vertical.
    by_importance: Ints
    # For each layer, a vertex on the heaviest path through it.
    spine: Ints

    @classmethod
    def of(cls, grid: Grid, pulse: Pulse) -> "Trunk":
        fullness = _path_fullness(grid, pulse)
        fullest = np.zeros(grid.depth)
        np.maximum.at(fullest, grid.gap, fullness)
        heaviest = fullness == fullest[grid.gap]
        spine = np.zeros(grid.depth, np.int64)
        spine[grid.layer] = np.arange(len(grid))
        spine[grid.gap[heaviest] + 1] = grid.steps.lower[heaviest]
        spine[grid.gap[heaviest]] = grid.steps.upper[heaviest]
        between_boxes = np.maximum(grid.steps.upper, grid.steps.lower) < grid.boxes
        by_importance = np.lexsort(
            (-fullness, between_boxes, ~heaviest, ~grid.in_chain, ~grid.in_lane, grid.gap)
        )
        return cls(grid.in_lane | grid.in_chain | heaviest, by_importance, spine)


def _path_fullness(grid: Grid, pulse: Pulse) -> Floats:
    """The weight of the heaviest path through each step."""
    steps = grid.steps
    # Between equal branches, a fork and the join after it must prefer the same one.
    tie_break = np.arange(len(steps)) ** 2 * 7919 % 1009 / (1 << 20)
    worth = (
        np.log1p(np.maximum(steps.weights, 0)) * np.where(steps.lower < grid.boxes, 1, _LANE_WORTH)
        + tie_break
    )
    before, after = [0.0] * len(grid), [0.0] * len(grid)
    for best, starts, ends, gains in (
        (before, steps.upper, steps.lower, worth),
        (after, steps.lower[::-1], steps.upper[::-1], worth[::-1]),
    ):
        for batch in batches(len(steps), pulse):
            for start, end, gain in zip(
                starts[batch].tolist(), ends[batch].tolist(), gains[batch].tolist(), strict=True
            ):
                if best[start] + gain > best[end]:
                    best[end] = best[start] + gain
    fullness: Floats = np.array(before)[steps.upper] + worth + np.array(after)[steps.lower]
    return fullness

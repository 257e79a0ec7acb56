"""Joins vertices into blocks: runs down the layers that are drawn in one vertical line."""

from bisect import bisect_left

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.layout.layered.grid import Grid, inverse
from costviewer.layout.layered.links import Pulse, batches


def blocks_of(grid: Grid, order: Ints, pulse: Pulse) -> Ints:
    """Each vertex's block, numbered from 0. No two blocks cross."""
    steps, place = grid.steps, inverse(order)
    upper, lower = place[steps.upper], place[steps.lower]
    off_centre = _off_centre(upper, lower, len(grid)) + _off_centre(lower, upper, len(grid))
    between_boxes = (steps.upper < grid.boxes) & (steps.lower < grid.boxes)
    urgency = np.lexsort(
        (
            off_centre,
            -_trunk_lengths(grid, pulse),
            ~between_boxes,
            -steps.weights,
            ~grid.in_chain,
            ~(grid.in_chain & between_boxes),
            ~grid.in_lane,
            grid.gap,
        )
    )
    top = list(range(len(grid)))
    current = -1
    tops: list[int] = []
    bottoms: list[int] = []
    for batch in batches(len(steps), pulse):
        some = urgency[batch]
        for gap, start, end in zip(
            grid.gap[some].tolist(), upper[some].tolist(), lower[some].tolist(), strict=True
        ):
            if gap != current:
                current, tops, bottoms = gap, [-1, len(top)], [-1, len(top)]
            at = bisect_left(tops, start)
            if tops[at] != start and bottoms[at - 1] < end < bottoms[at]:
                tops.insert(at, start)
                bottoms.insert(at, end)
                top[end] = top[start]
    return np.unique(np.array(top)[place], return_inverse=True)[1]


def _off_centre(own: Ints, other: Ints, size: int) -> Floats:
    """How far each step's other end is from the middle of those that share its own end."""
    distance: Floats = np.abs(
        other - np.bincount(own, other, size)[own] / np.bincount(own, minlength=size)[own]
    )
    return distance


def _trunk_lengths(grid: Grid, pulse: Pulse) -> Ints:
    """How many boxes lie on the fullest path through each step."""
    before = [1] * grid.boxes + [0] * (len(grid) - grid.boxes)
    after, boxes = before.copy(), grid.boxes
    steps = grid.steps
    for count, starts, ends in (
        (before, steps.upper, steps.lower),
        (after, steps.lower[::-1], steps.upper[::-1]),
    ):
        for batch in batches(len(steps), pulse):
            for start, end in zip(starts[batch].tolist(), ends[batch].tolist(), strict=True):
                reach = count[start] + (end < boxes)
                if reach > count[end]:
                    count[end] = reach
    lengths: Ints = np.array(before)[steps.upper] + np.array(after)[steps.lower]
    return lengths

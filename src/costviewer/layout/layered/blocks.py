"""Joins vertices into blocks: runs down the layers that are drawn in one vertical line."""

from bisect import bisect_left

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask
from costviewer.layout.layered.grid import Grid, inverse
from costviewer.layout.layered.links import Pulse, batches
from costviewer.layout.layered.spacing import Spacing
from costviewer.layout.layered.trunk import Trunk

# When a staircase is this many times as wide as it should be, it is cut every so many layers:
# first its side branches, then their chains, then the trunk too, and at last even lanes.
_CUTS = (1.5, 24), (5.0, 8), (2.0, 32), (3.0, 48)


def spaced_blocks(
    grid: Grid,
    order: Ints,
    trunk: Trunk,
    wanted: Ints,
    width: float,
    left: Floats,
    right: Floats,
    pulse: Pulse,
) -> Spacing:
    """Blocks of the `wanted` steps, the first before the others, that keep near a `width`.

    Blocks that each begin beside the last one's end form a staircase, which grows wider with every
    step. Those are cut at intervals, and the wider it is, the more important the steps that bend.
    """
    vertical = _vertical_steps(grid, order, wanted, pulse)
    spacing = Spacing(grid, order, _blocks(grid, vertical), left, right)
    pulse()
    widths = spacing.row_widths()
    is_aside = ~grid.in_lane & (trunk.spine[grid.gap] != grid.steps.upper)
    bendable = ~trunk.rigid, is_aside, ~grid.in_lane & ~grid.in_chain, np.ones(len(vertical), bool)
    for (tolerance, interval), may_bend in zip(_CUTS, bendable, strict=True):
        pulse()
        too_wide = widths[spacing.block[grid.steps.upper]] > tolerance * width
        if not too_wide.any():
            continue
        bends = vertical & too_wide & may_bend & _at_weak_gaps(grid, interval)
        if bends.any():
            vertical &= ~bends
            spacing = Spacing(grid, order, _blocks(grid, vertical), left, right)
            pulse()
            widths = spacing.row_widths()
    return spacing


def _vertical_steps(grid: Grid, order: Ints, by_importance: Ints, pulse: Pulse) -> Mask:
    """Takes the steps in order of importance, unless they touch or cross one that was taken."""
    place = inverse(order)
    upper, lower = place[grid.steps.upper], place[grid.steps.lower]
    taken = []
    current = -1
    tops: list[int] = []
    bottoms: list[int] = []
    for batch in batches(len(by_importance), pulse):
        steps = by_importance[batch]
        columns = steps, grid.gap[steps], upper[steps], lower[steps]
        for step, gap, start, end in zip(*(column.tolist() for column in columns), strict=True):
            if gap != current:
                current, tops, bottoms = gap, [-1, len(place)], [-1, len(place)]
            at = bisect_left(tops, start)
            if tops[at] != start and bottoms[at - 1] < end < bottoms[at]:
                tops.insert(at, start)
                bottoms.insert(at, end)
                taken.append(step)
    vertical = np.zeros(len(grid.steps), bool)
    vertical[taken] = True
    return vertical


def _blocks(grid: Grid, vertical: Mask) -> Ints:
    """Each vertex's block, numbered from 0."""
    first = grid.steps.only(vertical).components()
    numbers: Ints = np.cumsum(first == np.arange(len(grid))) - 1
    return numbers[first]


def _at_weak_gaps(grid: Grid, interval: int) -> Mask:
    """The steps in one gap of every `interval`: the one with the fewest lanes, then chains."""
    stretches = -(-grid.depth // interval)
    stiffness = np.full(stretches * interval, np.inf)
    by_step = 100 * grid.in_lane + grid.in_chain
    stiffness[: grid.depth - 1] = np.bincount(grid.gap, by_step, grid.depth - 1)
    weakest = stiffness.reshape(stretches, interval).argmin(axis=1)
    at_weakest: Mask = grid.gap % interval == weakest[grid.gap // interval]
    return at_weakest

"""How far across each vertex lies: blocks move toward their neighbours, and keep their distance."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.layout.layered.blocks import spaced_blocks
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.relaxing import pulls, relaxed
from costviewer.layout.layered.spacing import Spacing
from costviewer.layout.layered.trunk import Trunk

_SHOVES = 3
_NUDGES = 10
# A slight pull to the middle gathers what no edge holds.
_GRAVITY = 0.02
_NEARLY_VERTICAL = 40


def with_upright_steps(
    grid: Grid, order: Ints, trunk: Trunk, left: Floats, right: Floats, pulse: Pulse
) -> Floats:
    """Centres at which every step that can be vertical is. Tidy where branches are few."""
    widest_layer = np.bincount(grid.layer, left + right).max()
    spacing = spaced_blocks(
        grid, order, trunk, trunk.by_importance, widest_layer, left, right, pulse
    )
    start = _packed(grid, order, left, right)
    return _centres(grid, spacing, start, np.ones(len(grid.steps)), _SHOVES, pulse)


def with_short_steps(
    grid: Grid, order: Ints, trunk: Trunk, left: Floats, right: Floats, pulse: Pulse
) -> Floats:
    """Centres at which the steps are short. Lanes are vertical, and steps that nearly are."""
    pull = pulls(grid, trunk)
    x = relaxed(grid, order, pull, _packed(grid, order, left, right), left, right, pulse)
    upright = grid.in_lane | (abs(x[grid.steps.upper] - x[grid.steps.lower]) < _NEARLY_VERTICAL)
    wanted = trunk.by_importance[upright[trunk.by_importance]]
    width = (x + right).max() - (x - left).min()
    spacing = spaced_blocks(grid, order, trunk, wanted, width, left, right, pulse)
    return _centres(grid, spacing, x, pull, 0, pulse)


def _centres(
    grid: Grid, spacing: Spacing, start: Floats, pull: Floats, shoves: int, pulse: Pulse
) -> Floats:
    block, size = spacing.block, spacing.size
    slants = block[grid.steps.upper] != block[grid.steps.lower]
    steps, pull = grid.steps.only(slants), np.tile(pull[slants], 2)
    own = block[np.concatenate([steps.upper, steps.lower])]
    other = block[np.concatenate([steps.lower, steps.upper])]
    total = np.bincount(own, pull, size) + _GRAVITY

    x = spacing.shoved(np.bincount(block, start) / np.bincount(block))
    for turn in range(shoves + _NUDGES if size > 1 else 0):
        pulse()
        wish = np.bincount(own, x[other] * pull, size) / total
        x = spacing.shoved((x + wish) / 2) if turn < shoves else spacing.nudged(x, wish)
    return x[block]


def _packed(grid: Grid, order: Ints, left: Floats, right: Floats) -> Floats:
    """The centres if each layer were packed tight around 0."""
    edges = np.concatenate([[0], np.cumsum((left + right)[order])])
    middles = (edges[grid.layer_starts[:-1]] + edges[grid.layer_starts[1:]]) / 2
    x = np.empty(len(grid))
    x[order] = edges[:-1] + left[order]
    x -= middles[grid.layer]
    return x

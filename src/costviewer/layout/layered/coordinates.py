"""How far across each vertex lies: blocks move toward their neighbours, and keep their distance."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.spacing import Spacing

_SHOVES = 3
_NUDGES = 10
# A slight pull to the middle gathers what no edge holds.
_GRAVITY = 0.02


def centres(grid: Grid, spacing: Spacing, start: Floats, pulse: Pulse) -> Floats:
    block, size = spacing.block, spacing.size
    steps = grid.steps.only(block[grid.steps.upper] != block[grid.steps.lower])
    own = block[np.concatenate([steps.upper, steps.lower])]
    other = block[np.concatenate([steps.lower, steps.upper])]
    total = np.bincount(own, minlength=size) + _GRAVITY

    x = spacing.shoved(np.bincount(block, start) / np.bincount(block))
    for turn in range(_SHOVES + _NUDGES if size > 1 else 0):
        pulse()
        wish = np.bincount(own, x[other], size) / total
        x = spacing.shoved((x + wish) / 2) if turn < _SHOVES else spacing.nudged(x, wish)
    return x[block]


def packed(grid: Grid, order: Ints, left: Floats, right: Floats) -> Floats:
    """The centres if each layer were packed tight around 0."""
    edges = np.concatenate([[0], np.cumsum((left + right)[order])])
    middles = (edges[grid.layer_starts[:-1]] + edges[grid.layer_starts[1:]]) / 2
    x = np.empty(len(grid))
    x[order] = edges[:-1] + left[order]
    x -= middles[grid.layer]
    return x

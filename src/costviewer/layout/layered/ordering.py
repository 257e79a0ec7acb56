"""The order of the vertices in each layer, chosen for few crossings."""

import numpy as np

from costviewer.graph.arrays import Ints
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.sweeps import Sweeper, with_parallel_lanes


def ordered(grid: Grid, pulse: Pulse) -> Ints:
    """The vertices layer by layer, each layer from left to right."""
    sweeper = Sweeper(grid, pulse)
    order = sweeper.depth_first(True)
    for turn in range(4):
        order = sweeper.swept(order, turn % 2 == 1)
    component = grid.steps.components()
    order = order[np.lexsort((component[order], grid.layer[order]))]
    return with_parallel_lanes(grid, order)

"""The order of the vertices in each layer, chosen for few crossings."""

from collections.abc import Iterator

import numpy as np

from costviewer.graph.arrays import Ints, Mask
from costviewer.layout.layered.crossings import Rivals
from costviewer.layout.layered.effort import Effort
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.sifting import Sifter
from costviewer.layout.layered.sweeps import Sweeper, with_parallel_lanes


def orders(grid: Grid, rigid: Mask, effort: Effort, pulse: Pulse) -> Iterator[Ints]:
    """For each draft, the vertices layer by layer, each layer from left to right."""
    sweeper = Sweeper(grid, pulse)
    component = grid.steps.components()
    drafts = _sifted(grid, sweeper, rigid, effort) if effort.rounds else _swept(sweeper)
    for order in drafts:
        side_by_side = order[np.lexsort((component[order], grid.layer[order]))]
        yield with_parallel_lanes(grid, side_by_side, pulse)


def _swept(sweeper: Sweeper) -> Iterator[Ints]:
    order = sweeper.depth_first(downward=False)
    for downward in (True, False, True):
        order = sweeper.swept(order, downward)
    yield order


def _sifted(grid: Grid, sweeper: Sweeper, rigid: Mask, effort: Effort) -> Iterator[Ints]:
    rivals = Rivals(grid, rigid)
    sifters = Sifter(grid, rivals, 0), Sifter(grid, rivals, 1)
    for draft in range(effort.drafts):
        if draft:
            sweeper.shuffle()
        best = sweeper.depth_first(downward=draft % 2 == 0)
        for attempt in range(effort.rounds):
            if not rivals.crossings(best):
                break
            downward = (draft + attempt) % 2 == 0
            order = sweeper.depth_first(downward) if attempt == 1 else best
            order = sweeper.swept(sweeper.swept(order, not downward), downward)
            for turn in range(effort.sifts):
                order = sifters[turn % 2].sifted(order)
            best = rivals.spliced(best, order)
        yield best

"""The order of the vertices in each layer, chosen for few crossings."""

from collections.abc import Iterator

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.layout.layered.crossings import Rivals
from costviewer.layout.layered.effort import Effort
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.sifting import Sifter
from costviewer.layout.layered.sweeps import Sweeper, with_parallel_lanes
from costviewer.layout.layered.trunk import Trunk

# The rounds that begin anew. The others begin at the best order so far.
_FRESH_STARTS = 1, 2, 4
_SIFTS_IN_A_POLISH = 8


def orders(grid: Grid, trunk: Trunk, room: Floats, effort: Effort, pulse: Pulse) -> Iterator[Ints]:
    """For each draft, the vertices layer by layer, each layer from left to right."""
    sweeper = Sweeper(grid, pulse)
    component = grid.steps.components()
    if effort.rounds:
        drafts = _sifted(grid, sweeper, Rivals(grid, trunk, room), effort)
    else:
        drafts = _swept(sweeper)
    for order in drafts:
        side_by_side = order[np.lexsort((component[order], grid.layer[order]))]
        yield with_parallel_lanes(grid, side_by_side, pulse)


def _swept(sweeper: Sweeper) -> Iterator[Ints]:
    order = sweeper.depth_first(downward=False)
    for downward in (True, False, True):
        order = sweeper.swept(order, downward)
    yield order


def _sifted(grid: Grid, sweeper: Sweeper, rivals: Rivals, effort: Effort) -> Iterator[Ints]:
    sifters: list[Sifter] = []
    for draft in range(effort.drafts):
        best = sweeper.depth_first(downward=draft % 2 == 0)
        for attempt in range(effort.rounds):
            if not rivals.crossings(best):
                break
            sifters = sifters or [Sifter(grid, rivals, parity) for parity in (0, 1)]
            downward = (draft + attempt) % 2 == 0
            order = best
            if attempt in _FRESH_STARTS:
                order = sweeper.depth_first(downward)
                sweeper.shuffle()
            order = sweeper.swept(sweeper.swept(order, not downward), downward)
            for turn in range(effort.sifts):
                order = sifters[turn % 2].sifted(order)
            best = rivals.spliced(best, order)
        for _ in range(effort.polishes if sifters else 0):
            order = best
            for turn in range(_SIFTS_IN_A_POLISH):
                order = sifters[turn % 2].sifted(order)
            best = rivals.spliced(best, order)
        yield best

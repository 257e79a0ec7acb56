"""The order of the vertices in each layer, chosen for few crossings."""

from collections.abc import Iterator

import numpy as np

from costviewer.graph.arrays import Ints
from costviewer.layout.layered.crossings import Rivals
from costviewer.layout.layered.effort import Effort
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.sifting import Sifter
from costviewer.layout.layered.sweeps import Sweeper, with_parallel_lanes
from costviewer.layout.layered.tracks import tracks


def orders(grid: Grid, rivals: Rivals | None, effort: Effort, pulse: Pulse) -> Iterator[Ints]:
    """For each draft, the vertices layer by layer, each layer from left to right."""
    sweeper = Sweeper(grid, pulse)
    track = tracks(grid)
    drafts = _sifted(grid, sweeper, rivals, effort) if rivals else _swept(sweeper)
    for order in drafts:
        side_by_side = order[np.lexsort((track[order], grid.layer[order]))]
        yield with_parallel_lanes(grid, side_by_side, pulse)


def _swept(sweeper: Sweeper) -> Iterator[Ints]:
    order = sweeper.depth_first(downward=False)
    for downward in (True, False, True):
        order = sweeper.swept(order, downward)
    yield order


def _sifted(grid: Grid, sweeper: Sweeper, rivals: Rivals, effort: Effort) -> Iterator[Ints]:
    sifters: list[Sifter] = []
    for draft in range(effort.drafts):
        if draft:
            sweeper.shuffle()
        best = sweeper.depth_first(bool(effort.rounds[0].search))
        for number, each in enumerate(effort.rounds):
            if not rivals.crossings(best):
                break
            sifters = sifters or [Sifter(grid, rivals, parity) for parity in (0, 1)]
            order = best
            if number and each.search is not None:
                order = sweeper.depth_first(each.search)
                sweeper.shuffle()
            for downward in each.sweeps:
                order = sweeper.swept(order, downward)
            for turn in range(each.sifts):
                order = sifters[turn % 2].sifted(order)
            best = rivals.spliced(best, order)
        yield best

"""Orders and places the vertices within their layers, and keeps the clearest of several drafts."""

import numpy as np

from costviewer.graph.arrays import Floats
from costviewer.layout.layered.coordinates import with_short_steps, with_upright_steps
from costviewer.layout.layered.crossings import Rivals
from costviewer.layout.layered.effort import Effort
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.ordering import orders
from costviewer.layout.layered.trunk import Trunk

# A straight trunk is the easiest to follow, so any other drawing must be this much clearer.
_WINDING = 1.75
_FEW_CROSSINGS = 5


def across(grid: Grid, left: Floats, right: Floats, effort: Effort, pulse: Pulse) -> Floats:
    """The centre of each vertex, given the room that it needs on its `left` and `right`."""
    trunk = Trunk.of(grid, pulse)
    if not effort.rounds:
        place = with_short_steps if effort.relaxes else with_upright_steps
        return place(grid, next(orders(grid, None, effort, pulse)), trunk, left, right, pulse)

    rivals = Rivals(grid, trunk)
    ways = [(with_upright_steps, 1.0)]
    if effort.relaxes:
        ways.append((with_short_steps, _WINDING))
    narrow = _WINDING * np.bincount(grid.layer, left + right).max()
    best, least = np.zeros(0), np.inf
    for order in orders(grid, rivals, effort, pulse):
        for place, handicap in ways:
            x = place(grid, order, trunk, left, right, pulse)
            crossings, width = rivals.direct_crossings(x), (x + right).max() - (x - left).min()
            if not crossings and width <= narrow:
                return x
            clutter = handicap * (crossings + _FEW_CROSSINGS) * width**2
            if clutter < least:
                best, least = x, clutter
    return best

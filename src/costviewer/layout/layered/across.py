"""Orders and places the vertices within their layers, and keeps the clearest of several drafts."""

import numpy as np
from numpy.typing import NDArray

from costviewer.graph.arrays import Floats
from costviewer.layout.layered.blocks import spaced_blocks
from costviewer.layout.layered.coordinates import centres, packed
from costviewer.layout.layered.effort import Effort
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Links, Pulse
from costviewer.layout.layered.ordering import orders
from costviewer.layout.layered.trunk import Trunk


def across(grid: Grid, left: Floats, right: Floats, effort: Effort, pulse: Pulse) -> Floats:
    """The centre of each vertex, given the room that it needs on its `left` and `right`."""
    trunk = Trunk.of(grid, pulse)
    best, fewest = np.zeros(0), np.inf
    for order in orders(grid, trunk, left + right, effort, pulse):
        spacing = spaced_blocks(grid, order, trunk, left, right, pulse)
        x = centres(grid, spacing, packed(grid, order, left, right), pulse)
        tangles = _direct_crossings(grid.links, x + 1j * grid.layer) if effort.drafts > 1 else 0
        if tangles < fewest:
            best, fewest = x, tangles
        if not fewest:
            break
    return best


def _direct_crossings(links: Links, sites: NDArray[np.complex128]) -> int:
    """Crossings of straight lines between the boxes. Unlike routes, they also count detours."""
    start, end = sites[links.upper], sites[links.lower]
    turn = (end - start).conj()[:, None]
    sides = (turn * (start - start[:, None])).imag * (turn * (end - start[:, None])).imag
    separates = sides < -1e-6
    return int(np.count_nonzero(separates & separates.T)) // 2

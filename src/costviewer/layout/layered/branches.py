"""Puts a short side branch's spare layers inside it, where they make a straight line."""

import numpy as np

from costviewer.graph.arrays import Ints, Mask
from costviewer.layout.layered.links import Links

_LONG = 3


def with_late_ends(layer: Ints, links: Links, drawn: Mask) -> Ints:
    """Moves a branch's last box, with its constants, down to just above where the branch joins.

    The long edge then runs between two boxes of one chain, and not aslant across its neighbours.
    """
    upper, lower, size = links.upper, links.lower, links.size
    fan_in, fan_out, spans = links.fan_in(), links.fan_out(), links.spans(layer)
    is_private = drawn & (fan_out[upper] == 1) & (spans == 1)
    is_constant = is_private & (fan_in[upper] == 0)
    chained = np.bincount(lower[is_private & ~is_constant], minlength=size)
    is_end = (chained == 1) & (np.bincount(lower[is_constant], minlength=size) + 1 == fan_in)
    joining = is_end[upper] & (fan_out[upper] == 1) & (fan_in[lower] > 1) & (spans >= _LONG)
    joining &= drawn
    drop = np.zeros(size, np.int64)
    drop[upper[joining]] = spans[joining] - 1
    drop[upper[is_constant]] = drop[lower[is_constant]]
    return layer + drop

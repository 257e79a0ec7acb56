"""Where the vertices would lie if the steps were as short as they can be, and might all bend.

This is the linear program that Graphviz solves with a network simplex. Chambolle and Pock's
primal-dual method comes close to its optimum in a few hundred passes over plain arrays.
"""

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.layout.layered.grid import Grid, inverse
from costviewer.layout.layered.links import Pulse
from costviewer.layout.layered.trunk import Trunk

# How hard a step pulls, by how many of its ends are lanes. A lane that swings out is a detour.
_PULLS = np.array([1.0, 12.0, 16.0])
_RIGID_PULL = 1.5
# Keeps a deep drawing from drifting sideways.
_GRAVITY = 1e-5
# How far a force of 1 moves a vertex in a pass, and how far each pass overshoots.
_STRIDE, _OVERSHOOT = 150.0, 1.8
_MOST_ROUNDS, _PASSES_IN_A_ROUND = 40, 25
# The search ends when vertices overlap, and move in a pass, by less than this on average.
_SETTLED = 1.0


def pulls(grid: Grid, trunk: Trunk) -> Floats:
    """What it costs for each step to slant."""
    lane_ends = (grid.steps.upper >= grid.boxes) * 1 + (grid.steps.lower >= grid.boxes)
    pull: Floats = np.maximum(_PULLS[lane_ends], trunk.rigid * _RIGID_PULL)
    return pull


def relaxed(
    grid: Grid,
    order: Ints,
    pull: Floats,
    start: Floats,
    left: Floats,
    right: Floats,
    pulse: Pulse,
) -> Floats:
    """Centres that may still overlap a little.

    A step is a string that bears at most its `pull`. Between neighbours in a layer is a strut,
    which can only push.
    """
    size, strings, place = len(grid), len(grid.steps), inverse(order)
    upper, lower = place[grid.steps.upper], place[grid.steps.lower]
    has_strut = np.diff(grid.layer[order]) == 0
    length = (right[order[:-1]] + left[order[1:]]) * has_strut
    least = np.concatenate([-pull, np.zeros(size + 1)])
    most = np.concatenate([pull, [0], np.where(has_strut, np.inf, 0), [0]])
    stride = _STRIDE / (np.bincount(np.concatenate([upper, lower]), minlength=size) + 2)

    x, force, strain = start[order], np.zeros(len(most)), np.zeros(len(most))
    tension, thrust, overlap = force[:strings], force[strings:], strain[strings + 1 : -1]
    for _ in range(_MOST_ROUNDS):
        pulse()
        for _ in range(_PASSES_IN_A_ROUND):
            push = np.bincount(lower, tension, size) - np.bincount(upper, tension, size)
            move = stride * (push + thrust[:-1] - thrust[1:] - _GRAVITY * x)
            ahead = x + 2 * move
            np.subtract(ahead[upper], ahead[lower], out=strain[:strings])
            np.add(ahead[:-1] - ahead[1:], length, out=overlap)
            borne = np.minimum(np.maximum(force + strain * (0.5 / _STRIDE), least), most)
            x += _OVERSHOOT * move
            force += _OVERSHOOT * (borne - force)
        fits = np.maximum(overlap[has_strut], 0).sum() <= _SETTLED * has_strut.sum()
        if fits and abs(move).mean() < _SETTLED:
            break
    return x[place]

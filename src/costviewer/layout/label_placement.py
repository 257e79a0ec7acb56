"""Greedy label placement: each label takes the first of its candidate positions that is free."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask

_BLOCK = 256


def _meet(first: Floats, second: Floats) -> Mask:
    """Which rectangles of `first` overlap which of `second`."""
    meet: Mask = (first[0, :, None] < second[2]) & (first[2, :, None] > second[0])
    meet &= (first[1, :, None] < second[3]) & (first[3, :, None] > second[1])
    return meet


def are_free(
    candidates: Floats, obstacles: Floats, excused: tuple[Ints, Ints] | None = None
) -> Mask:
    """Which candidates meet no obstacle. Both are rows of left, top, right and bottom.

    `excused` has a number for each candidate and each obstacle. Equal ones may overlap.
    """
    free = np.ones(candidates.shape[1], bool)
    # In strips from the top down, so that each is held against few obstacles.
    order = np.argsort(candidates[1], kind="stable")
    for start in range(0, len(order), _BLOCK):
        which = order[start : start + _BLOCK]
        strip = candidates[:, which]
        near = np.flatnonzero((obstacles[1] < strip[3].max()) & (obstacles[3] > strip[1].min()))
        meet = _meet(strip, obstacles[:, near])
        if excused:
            meet &= excused[0][which, None] != excused[1][near]
        free[which] = ~meet.any(axis=1)
    return free


def first_free(candidates: Floats, label_of: Ints) -> list[int]:
    """At most one candidate for each label, none overlapping another. Earlier ones go first."""
    chosen, placed = list[int](), set[int]()
    is_covered = np.zeros(len(label_of), bool)
    for candidate, label in enumerate(label_of.tolist()):
        if label not in placed and not is_covered[candidate]:
            chosen.append(candidate)
            placed.add(label)
            is_covered |= _meet(candidates[:, [candidate]], candidates)[0]
    return chosen

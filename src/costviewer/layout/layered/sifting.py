"""Moves vertices to their best places in their layers, in every second layer at once."""

import numpy as np

from costviewer.graph.arrays import Ints, ranges, starts_of
from costviewer.layout.layered.crossings import Rivals
from costviewer.layout.layered.grid import Grid, inverse

# A move's score packs its gain, a random tie-break and its destination into one integer.
_FIELD = 1 << 12


class Sifter:
    """Works on the even or the odd layers, whose neighbours stand still meanwhile.

    Each layer has a square table: how many crossings are saved if one vertex passes from the left
    of another to its right.
    """

    def __init__(self, grid: Grid, rivals: Rivals, parity: int) -> None:
        starts, widths = grid.layer_starts[:-1], np.diff(grid.layer_starts)
        widths = widths * ((np.arange(grid.depth) % 2 == parity) & (widths > 1))
        self._slots = ranges(starts, widths)
        self._widths, self._firsts = np.repeat(widths, widths), np.repeat(starts, widths)
        self._rows = starts_of(self._widths)[:-1]
        self._columns = ranges(self._firsts, self._widths)
        self._leftward = self._columns < np.repeat(self._slots, self._widths)
        self._diagonal = self._rows + self._slots - self._firsts

        by_layer = np.argsort(grid.layer, kind="stable")
        self._column_of = inverse(by_layer) - starts[grid.layer]
        self._row_of = np.zeros(len(grid), np.int64)
        self._row_of[by_layer[self._slots]] = self._rows
        on_top = rivals.gap % 2 == parity
        one, other = np.where(on_top, rivals.uppers, rivals.lowers)
        self._far_ends = np.where(on_top, rivals.lowers, rivals.uppers)
        self._costs = rivals.costs.astype(np.float64)
        self._cells = self._row_of[one] + self._column_of[other]
        self._opposite_cells = self._row_of[other] + self._column_of[one]

        self._random = np.random.default_rng(parity)
        self._noise = self._random.integers(_FIELD, size=len(self._columns) + _FIELD) * _FIELD
        self._destinations = self._columns - np.repeat(self._firsts, self._widths)

    def sifted(self, order: Ints) -> Ints:
        """Never adds a crossing. Moves that change nothing are made too, as they open others."""
        size = len(self._columns)
        if not size:
            return order
        place = inverse(order)
        crossed = place[self._far_ends[0]] > place[self._far_ends[1]]
        gains = np.where(crossed, self._costs, -self._costs)
        one_way = np.bincount(self._cells, gains, size)
        table = (one_way - np.bincount(self._opposite_cells, gains, size)).astype(np.int64)
        rows = np.repeat(self._row_of[order[self._slots]], self._widths)
        passing = table[rows + self._column_of[order][self._columns]]
        saved = np.cumsum(passing) - passing * self._leftward
        start = self._random.integers(_FIELD)
        scores = saved * _FIELD**2 + self._noise[start : start + size] + self._destinations
        best = np.maximum.reduceat(scores, self._rows) - saved[self._diagonal] * _FIELD**2
        goals = self._firsts + best % _FIELD
        moves = goals != self._slots
        return _moved(order, self._slots[moves], goals[moves], best[moves] // _FIELD)


def _moved(order: Ints, slots: Ints, goals: Ints, merits: Ints) -> Ints:
    """Makes each move that overlaps no better one, so that their gains add up."""
    if not len(slots):
        return order
    lengths = np.abs(goals - slots) + 1
    covered = ranges(np.minimum(slots, goals), lengths)
    claims = merits * len(order) + slots
    strongest = np.zeros(len(order), np.int64)
    np.maximum.at(strongest, covered, np.repeat(claims, lengths))
    wins = np.maximum.reduceat(strongest[covered], np.cumsum(lengths) - lengths) == claims
    keys = 2 * np.arange(len(order))
    keys[slots[wins]] = (2 * goals + np.sign(goals - slots))[wins]
    return order[np.argsort(keys, kind="stable")]

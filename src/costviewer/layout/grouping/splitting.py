"""Splits a set of nodes into a few runs, heaviest first, until none hides where the cost is."""

from dataclasses import dataclass

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.layout.grouping.siblings import Facts, Siblings

# Below the promise of 30%, and above what the first screen's boxes hold on average.
_MOST_COST = 0.2


@dataclass(frozen=True, eq=False)
class Run:
    """Siblings from `first` up to `end`."""

    siblings: Siblings
    first: int
    end: int

    @classmethod
    def of(cls, facts: Facts, nodes: Ints) -> "Run":
        siblings = Siblings(facts, nodes)
        return cls(siblings, 0, len(siblings))

    @property
    def nodes(self) -> Ints:
        return self.siblings.members(self.first, self.end)

    def each(self) -> list["Run"]:
        return [Run(self.siblings, place, place + 1) for place in range(self.first, self.end)]

    def halves(self, facts: Facts) -> list["Run"]:
        run = Run.of(facts, self.nodes) if self.end - self.first == 1 else self
        cut = run.siblings.best_cut(run.first, run.end)
        return [Run(run.siblings, run.first, cut), Run(run.siblings, cut, run.end)]


@dataclass(frozen=True, eq=False)
class Piece:
    nodes: Ints
    scope: str
    title: str

    @classmethod
    def of(cls, run: Run) -> "Piece":
        return cls(run.nodes, run.siblings.scope, run.siblings.title(run.first, run.end))


def split(facts: Facts, runs: list[Run], count: int, shares: Floats | None = None) -> list[Piece]:
    """About `count` pieces. With `shares` of the cost, as many more as it takes to spread it."""

    def urgency(run: Run) -> float:
        nodes = run.nodes
        if len(nodes) == 1:
            return -1
        too_costly = shares is not None and shares[nodes].sum() > _MOST_COST
        return float(facts.weights[nodes].sum()) + 2 * bool(too_costly)

    urgencies = list(map(urgency, runs))
    while (most := max(urgencies)) >= 2 or (most >= 0 and len(runs) < count):
        place = urgencies.index(most)
        halves = runs[place].halves(facts)
        runs[place : place + 1], urgencies[place : place + 1] = halves, map(urgency, halves)
    pieces = list(map(Piece.of, runs))
    return pieces if shares is None else _merged(pieces, count * 3 // 2, facts.weights, shares)


def _merged(pieces: list[Piece], most: int, weights: Floats, shares: Floats) -> list[Piece]:
    """Digging down to the cost through deep scopes leaves crumbs on either side."""
    sums = [np.array([weights[p.nodes].sum(), shares[p.nodes].sum()]) for p in pieces]
    while len(pieces) > most:
        pairs = np.array(sums[:-1]) + np.array(sums[1:])
        place = int((pairs[:, 0] + (pairs[:, 1] > _MOST_COST)).argmin())
        first, last = pieces[place : place + 2]
        scope = _shared_scope(first.scope, last.scope)
        ends = first.title.split(" … ")[0], last.title.split(" … ")[-1]
        both = Piece(np.concatenate([first.nodes, last.nodes]), scope, " … ".join(ends))
        pieces[place : place + 2], sums[place : place + 2] = [both], [pairs[place]]
    return pieces


def _shared_scope(first: str, second: str) -> str:
    shared = []
    for one, other in zip(first.split("/"), second.split("/"), strict=False):
        if one != other:
            break
        shared.append(one)
    return "/".join(shared)

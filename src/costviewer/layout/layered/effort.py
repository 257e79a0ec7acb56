"""How hard to try for few crossings. It depends on size alone, so a layout is repeatable."""

from dataclasses import dataclass, replace

import numpy as np

from costviewer.layout.layered.grid import Grid

# Sifting keeps tables that grow with the square of a layer's width.
_MOST_PAIRS = 600_000
_SMALL, _MOST_RELAXED = 100, 150_000
# With so many pairs for each vertex the layers are wide, and an order takes longer to settle.
_TANGLED = 30
# With so few, a large graph settles at once.
_SPARSE, _LARGE = 8, 1500
# At these sizes Graphviz takes many seconds, so there is time for twice the work.
_WORTH_MORE = range(4500, 10_000)


_DOWN, _UP = True, False


@dataclass(frozen=True)
class Round:
    """One attempt at an order, whose better layers are spliced into the best so far."""

    # Which way a search for a new start goes. With none, the start is the best so far.
    search: bool | None = None
    sweeps: tuple[bool, ...] = ()
    sifts: int = 6


_FROM_TOP, _FROM_BOTTOM = Round(_DOWN, (_UP, _DOWN)), Round(_UP, (_DOWN, _UP))
_RAKE_UP, _RAKE_DOWN = Round(sweeps=(_DOWN, _UP)), Round(sweeps=(_UP, _DOWN))
_POLISH = Round(sifts=8)
_BRISK = replace(_FROM_TOP, sifts=2), replace(_FROM_BOTTOM, sifts=2)
_THOROUGH = _FROM_TOP, _RAKE_UP, _FROM_BOTTOM, _RAKE_UP, _RAKE_DOWN, _POLISH


@dataclass(frozen=True)
class Effort:
    # With none, there are only a few sweeps.
    rounds: tuple[Round, ...]
    # Whether to search for short steps. If not, all steps that can be vertical are.
    relaxes: bool = True
    # Whole layouts from different starts, of which the clearest is kept.
    drafts: int = 1


def effort_for(grid: Grid, brisk: bool) -> Effort:
    pairs = int((np.bincount(grid.gap) ** 2).sum() + (np.diff(grid.layer_starts) ** 2).sum()) // 2
    if pairs > _MOST_PAIRS or len(grid.steps) < 2:
        return Effort((), relaxes=not brisk and len(grid) < _MOST_RELAXED)
    if brisk:
        return Effort(_BRISK, relaxes=False)
    rounds = _THOROUGH * (2 if len(grid) in _WORTH_MORE else 1)
    if pairs > max(_TANGLED * len(grid), _MOST_PAIRS // 3):
        return Effort(rounds + (_RAKE_UP, _RAKE_DOWN, _POLISH) * 2)
    if len(grid) > _LARGE and pairs < _SPARSE * len(grid):
        return Effort((_FROM_TOP, _FROM_BOTTOM, _FROM_TOP, _RAKE_UP), len(grid) < _MOST_RELAXED)
    # Only the smallest graphs can afford other starts, and stay quicker than Graphviz.
    drafts = min(len(grid) // 25 + 1, 3) if len(grid) < _SMALL else 1
    return Effort(rounds, grid.boxes >= _SMALL, drafts)

"""How hard to try for few crossings. It depends on size alone, so a layout is repeatable."""

from dataclasses import dataclass

import numpy as np

from costviewer.layout.layered.grid import Grid

# Sifting keeps tables that grow with the square of a layer's width.
_MOST_PAIRS = 600_000
# With so many pairs for each vertex the layers are wide, and an order takes longer to settle.
_TANGLED = 30
# With so few, a large graph settles at once.
_SPARSE, _LARGE = 8, 1500


@dataclass(frozen=True)
class Effort:
    # Whole layouts from different starts, of which the clearest is kept.
    drafts: int
    # In each draft, rounds of sweeps and sifts that are spliced together. With none, only sweeps.
    rounds: int
    sifts: int
    # After those, rounds of sifts alone, which cost an eighth as much as sweeps.
    polishes: int = 0


def effort_for(grid: Grid, brisk: bool) -> Effort:
    pairs = int((np.bincount(grid.gap) ** 2).sum() + (np.diff(grid.layer_starts) ** 2).sum()) // 2
    if pairs > _MOST_PAIRS or len(grid.steps) < 2:
        return Effort(drafts=1, rounds=0, sifts=0)
    if brisk:
        return Effort(drafts=1, rounds=2, sifts=2)
    if pairs > max(_TANGLED * len(grid), _MOST_PAIRS // 3):
        return Effort(drafts=1, rounds=12, sifts=8, polishes=1)
    if len(grid) > _LARGE and pairs < _SPARSE * len(grid):
        return Effort(drafts=1, rounds=4, sifts=4)
    # Only the smallest graphs can afford other starts, and stay quicker than Graphviz.
    return Effort(
        drafts=min(len(grid) // 25 + 1, 3) if len(grid) < 100 else 1, rounds=7, sifts=6, polishes=1
    )

"""What the layered layout is asked, and what it answers. Data flows down, toward larger y."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from costviewer.graph.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Diagram:
    """Boxes, and edges between them. Cycles, self-loops and parallel edges are all allowed."""

    widths: Floats
    heights: Floats
    source: Ints
    target: Ints
    # Heavier edges are the last to be turned against the flow, and the first to be kept straight.
    weights: Floats


@dataclass(frozen=True)
class Style:
    box_gap: float = 18
    lane_gap: float = 10
    layer_gap: float = 36
    # An edge is left out if it spans more layers than this, or crowds a hub. None is no limit.
    longest_edge: int | None = 12
    hub_degree: int | None = 24
    # Boxes beyond this many in a layer move down to the next.
    widest_layer: int | None = None


@dataclass(frozen=True, eq=False)
class Placement:
    """Everything lies between (0, 0) and (width, height)."""

    # Each box's top left corner.
    x: Floats
    y: Floats
    # Edge i runs through points[starts[i] : starts[i + 1]], from the border of its source to the
    # border of its target. An edge that is left out has no points.
    points: Floats
    starts: Ints
    width: float
    height: float
    # The heights between layers, in order, at which the drawing can be cut into columns.
    cuts: Floats


class Drawing(NamedTuple):
    """A diagram as it was laid out, with a key for each box that outlasts edits."""

    keys: Sequence[Hashable]
    diagram: Diagram
    placement: Placement
    # The drawings that edits made it replace, from the oldest.
    replaced: tuple["Drawing", ...] = ()

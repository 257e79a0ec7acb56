"""A view of a graph as it is drawn: boxes, frames and edges, without colours or values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from costviewer.analysis.layers.model import Layers
from costviewer.graph.arrays import Floats, Ints, Mask
from costviewer.graph.model import EdgeKind, Structure
from costviewer.layout.grouping.group import Group, Key
from costviewer.layout.placement import Drawing

# The least sizes. A box is wider where its op type needs that.
OPERATION_SIZE = (196.0, 40.0)
GROUP_SIZE = (208.0, 56.0)
FRAME_HEADER, FRAME_PADDING = 30.0, 14.0
# A stub stands this far from its box's corner: an input's at the top left, an output's opposite.
STUB_INSET, STUB_LENGTH = 9.0, 9.0
# The shape of the canvas in a usual window. Fixed, so that a file always gives the same picture.
ASPECT = 1.9
# Beside the kinds of `EdgeKind`: an edge that stands for a path through hidden nodes.
BRIDGE = 3


class Frame(NamedTuple):
    """An open group."""

    group: Group
    # How many frames it is in, itself included.
    depth: int
    x: float
    y: float
    width: float
    height: float


class Chord(NamedTuple):
    """The one straight edge between two devices, which stands for both directions."""

    # The graph's edges between the two.
    edges: Ints
    is_two_way: bool


class Grouped(NamedTuple):
    """What only the view of groups knows."""

    layers: Layers
    # The graph's edges that it is about. Between layers, those are only the activations.
    edges: Ints
    # Each node's box while all groups are closed, or -1.
    closed_box_of: Ints


@dataclass(frozen=True, eq=False)
class Routes:
    """Edges between boxes. Edge i runs through `points[starts[i] : starts[i + 1]]`, if any."""

    source: Ints
    target: Ints
    kind: Ints
    points: Floats
    starts: Ints
    # For each edge of the graph, the one here that stands for it, or -1.
    standing_for: Ints
    # Left out, or drawn only as far as a frame. These are drawn from box to box on selection.
    incomplete: Mask
    chords: Mapping[int, Chord] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def drawn(self) -> Mask:
        return np.diff(self.starts) > 0

    @cached_property
    def drawn_as(self) -> Ints:
        """For each edge here, the chord that it runs along, or else itself."""
        found = np.arange(len(self))
        for route, chord in self.chords.items():
            found[self.standing_for[chord.edges]] = route
        return found

    @cached_property
    def drawn_for(self) -> Ints:
        """`standing_for`, where a chord stands for all edges between its two devices."""
        return np.append(self.drawn_as, -1)[self.standing_for] if self.chords else self.standing_for

    def line(self, edge: int) -> Floats:
        return self.points[self.starts[edge] : self.starts[edge + 1]]

    @cached_property
    def bounds(self) -> Floats:
        """Left, top, right and bottom, one row each; empty for an edge that is left out."""
        bounds = np.repeat([[np.inf], [np.inf], [-np.inf], [-np.inf]], len(self), axis=1)
        if len(self.points):
            firsts = self.starts[:-1][self.drawn]
            bounds[:2, self.drawn] = np.minimum.reduceat(self.points, firsts).T
            bounds[2:, self.drawn] = np.maximum.reduceat(self.points, firsts).T
        return bounds


@dataclass(frozen=True, eq=False)
class Scene:
    structure: Structure
    # Left, top, right and bottom of the boxes, one row each.
    boxes: Floats
    # Each node's box, or -1 if it is hidden; and each box's node, or -1 if it is a group.
    box_of: Ints
    node_of: Ints
    routes: Routes
    width: float
    height: float
    # The group behind each box, in the view of groups.
    groups: Sequence[Group] = ()
    frames: Sequence[Frame] = ()
    grouped: Grouped | None = None
    # What an edit's scene starts from: of the whole by the empty key, and of each frame by its own.
    drawings: Mapping[Key, Drawing] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.node_of)

    def nodes_in(self, box: int) -> Ints:
        return self.groups[box].nodes if self.groups else self.node_of[box : box + 1]

    def draws(self, group: Group) -> bool:
        """As a box or a frame. Others are outside, inside a box, or replaced by their children."""
        return group in self.groups or any(frame.group is group for frame in self.frames)

    def label(self, box: int) -> str:
        node = int(self.node_of[box])
        return self.structure.names[node] if node >= 0 else self.groups[box].label

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.box_of[self.box_of >= 0], minlength=len(self))

    @property
    def _edges(self) -> Ints:
        return self.grouped.edges if self.grouped else self.structure.real_edges

    @cached_property
    def far_ends(self) -> tuple[Ints, Ints]:
        """For each box, a node that an input left out comes from, and one an output goes to."""
        edges, routes = self.structure.edges, self.routes
        cut = self._edges[np.append(routes.incomplete, True)[routes.standing_for[self._edges]]]
        # The last to be written stays, and data says more than control.
        cut = cut[np.argsort(edges.kind[cut] != EdgeKind.CONTROL, kind="stable")]
        inputs, outputs = np.full((2, len(self) + 1), -1)
        inputs[self.box_of[edges.target[cut]]] = edges.source[cut]
        outputs[self.box_of[edges.source[cut]]] = edges.target[cut]
        return inputs[:-1], outputs[:-1]

    @cached_property
    def left_out(self) -> tuple[Ints, Ints]:
        """How many of each box's inputs, and of its outputs, are not drawn all the way."""
        routes, real = self.routes, self._edges
        source = self.box_of[self.structure.edges.source[real]]
        target = self.box_of[self.structure.edges.target[real]]
        inputs = np.concatenate(
            [routes.target[routes.incomplete], target[(source < 0) & (target >= 0)]]
        )
        outputs = np.concatenate(
            [routes.source[routes.incomplete], source[(target < 0) & (source >= 0)]]
        )
        return np.bincount(inputs, minlength=len(self)), np.bincount(outputs, minlength=len(self))

    def boxes_with(self, nodes: Ints | Mask) -> Mask:
        found = np.zeros(len(self) + 1, bool)
        found[self.box_of[nodes]] = True
        return found[:-1]

    def count_in_boxes(self, nodes: Ints) -> Ints:
        return np.bincount(self.box_of[nodes] + 1, minlength=len(self) + 1)[1:]

    def prepared(self) -> "Scene":
        """With what the first frame would otherwise work out on the interface thread."""
        _ = self.left_out, self.far_ends, self.counts, self.routes.bounds
        return self

    def routes_with(self, edges: Ints | Mask) -> Mask:
        found = np.zeros(len(self.routes) + 1, bool)
        found[self.routes.standing_for[edges]] = True
        return found[:-1]


def touching(bounds: Floats, left: float, top: float, right: float, bottom: float) -> Ints:
    """Which of these boxes or edge bounds reach into a rectangle."""
    across = np.flatnonzero((bounds[0] <= right) & (bounds[2] >= left))
    found: Ints = across[(bounds[1, across] <= bottom) & (bounds[3, across] >= top)]
    return found

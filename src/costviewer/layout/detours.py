"""Routes for the edges that a layout left out, made when a selection asks to see them."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints, parted
from costviewer.layout.obstacles import frame_headers, grown, segments, stub_zones
from costviewer.layout.orthogonal_routing import Terrain, route_tree
from costviewer.layout.scene import STUB_INSET, Scene

_CLEARANCE = 5.0
# For inputs and for outputs, so that the two do not share a track: how far a route runs from its
# ends' boxes before it turns, and how far beyond the clearance it passes other boxes.
_LEADS, _MARGINS = (11.0, 15.0), (2.0, 5.5)
_BESIDE_AN_EDGE = 3.0


def detours(scene: Scene, inputs: Ints, outputs: Ints) -> dict[int, Floats]:
    """A polyline from stub to stub for each of these edges, around all boxes and frame titles.

    Inputs of one box share their last stretch, and its outputs their first.
    """
    if not len(inputs) + len(outputs):
        return {}
    routes, terrain, found = scene.routes, _terrain(scene), dict[int, Floats]()
    left, top, right, bottom = scene.boxes
    ports = (
        np.stack([left + STUB_INSET, top], axis=1),
        np.stack([right - STUB_INSET, bottom], axis=1),
    )
    for side, (edges, near, far) in enumerate(
        ((inputs, routes.target, routes.source), (outputs, routes.source, routes.target))
    ):
        lead = np.array([0, _LEADS[side] if side else -_LEADS[side]])
        for box, own in parted(near[edges], edges):
            root, leaves = ports[side][box], ports[1 - side][far[own]]
            tree = route_tree(terrain, root + lead, leaves - lead, _MARGINS[side])
            for edge, leaf, corners in zip(own.tolist(), leaves, tree, strict=True):
                if corners is not None:
                    line = _simplified(np.vstack([root, corners, leaf]))
                    found[edge] = line if side else line[::-1]
    return found


def _terrain(scene: Scene) -> Terrain:
    """It is costly to run along a drawn edge or a frame's border, or where a stub's name goes."""
    obstacles = grown(np.hstack([scene.boxes, frame_headers(scene)]), _CLEARANCE)
    lines, zones = segments(scene), stub_zones(scene)
    across, down = (
        np.hstack([zones, grown(lines[:, lines[axis + 2] - lines[axis] < 0.5], _BESIDE_AN_EDGE)])
        for axis in (1, 0)
    )
    return Terrain(obstacles, (across, down))


def _simplified(line: Floats) -> Floats:
    """Without the points at which it does not turn."""
    is_vertical = line[1:, 0] == line[:-1, 0]
    turns: Floats = line[np.concatenate([[True], is_vertical[1:] != is_vertical[:-1], [True]])]
    return turns

"""A circular layout of devices' boxes, with a straight chord for each pair that has traffic."""

import math

import numpy as np

from costviewer.graph.arrays import Floats, Ints
from costviewer.layout.device_rings import unit_circle
from costviewer.layout.placement import Diagram, Placement
from costviewer.layout.scene import GROUP_SIZE

# The ellipse's width over its height.
_STRETCH = 2.0
_LEAST_RADIUS, _RADIUS_PER_BOX, _GROWTH = 120.0, 31.0, 1.08
_BOX_GAP, _CHORD_GAP = 36.0, 14.0
# In a larger ring, a chord between centres would graze the boxes that it skips.
_MOST_CENTRED = 12


def on_ellipse(diagram: Diagram, order: Ints) -> Placement:
    """The boxes in this order around an ellipse, which grows until no chord touches a third box.

    A large box grows outward, so the chords stay as short as those between closed boxes.
    """
    count, halves = len(order), np.stack([diagram.widths, diagram.heights], axis=1) / 2
    directions = np.empty((count, 2))
    directions[order] = unit_circle(count) * (_STRETCH, 1)
    inset = np.array(GROUP_SIZE) / 2 if count <= _MOST_CENTRED else np.zeros(2)
    outward = np.sign(directions.round(4)) * (halves - inset)
    radius = max(_LEAST_RADIUS, _RADIUS_PER_BOX * count)
    while True:
        anchors = directions * radius
        lows, highs = anchors + outward - halves, anchors + outward + halves
        starts, ends = anchors[diagram.source], anchors[diagram.target]
        # Chords between the inner corners stay inside the ellipse, and the boxes outside.
        is_clear = not (inset.any() and _grazes(diagram, starts, ends, lows, highs))
        if is_clear and not _overlap(lows, highs):
            break
        radius *= _GROWTH
    first = _exits(starts, ends, lows[diagram.source], highs[diagram.source])
    last = _exits(ends, starts, lows[diagram.target], highs[diagram.target])
    origin = lows.min(axis=0)
    points = np.stack([first, last], axis=1).reshape(-1, 2) - origin
    (x, y), (width, height) = (lows - origin).T, (highs.max(axis=0) - origin).tolist()
    return Placement(x, y, points, 2 * np.arange(len(first) + 1), width, height, np.zeros(0))


def _overlap(lows: Floats, highs: Floats) -> bool:
    reaches = (lows[:, None] < highs + _BOX_GAP).all(axis=2)
    return bool((reaches & reaches.T).sum() > len(lows))


def _slabs(starts: Floats, ends: Floats, lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Where each line enters and leaves a rectangle, as shares of the way from start to end."""
    way = ends - starts
    way = np.where(np.abs(way) < 1e-9, math.ulp(1.0), way)
    near, far = (lows - starts) / way, (highs - starts) / way
    return np.minimum(near, far).max(axis=-1), np.maximum(near, far).min(axis=-1)


def _exits(starts: Floats, ends: Floats, lows: Floats, highs: Floats) -> Floats:
    leaves = np.maximum(_slabs(starts, ends, lows, highs)[1], 0)
    return starts + (ends - starts) * leaves[:, None]


def _grazes(diagram: Diagram, starts: Floats, ends: Floats, lows: Floats, highs: Floats) -> bool:
    enters, leaves = _slabs(starts[:, None], ends[:, None], lows - _CHORD_GAP, highs + _CHORD_GAP)
    touches, chords = np.maximum(enters, 0) < np.minimum(leaves, 1), np.arange(len(starts))
    touches[chords, diagram.source] = touches[chords, diagram.target] = False
    return bool(touches.any())

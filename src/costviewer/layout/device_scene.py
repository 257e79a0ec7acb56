"""Devices and the lines between them as geometry, which can be made on any thread."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from costviewer.analysis.traffic import Pair, Traffic
from costviewer.graph.arrays import Floats, Ints, Mask, ints
from costviewer.layout.device_rings import DEVICE_SIZE, LARGEST_RING, Rings, rings

NO_LINK = -1
_APART = 7


@dataclass(frozen=True, eq=False)
class DeviceScene:
    """A stroke is a link, or traffic where there is none. One serves both ways if equal."""

    rings: Rings
    # By rank, from the weakest link up.
    strengths: list[int]
    types: list[str]
    # A row for each link: source, target and rank.
    links: Ints
    # The same for each stroke, weakest first, and the x and y of its two ends.
    strokes: Ints
    lines: Floats
    both_ways: Mask
    always_shown: Mask

    def shown(self, picked: Collection[int]) -> Ints:
        """Among many devices, only the strokes within a ring and those of the picked devices."""
        touch_picked = np.isin(self.strokes[:, :2], list(picked)).any(axis=1)
        return np.flatnonzero(self.always_shown | touch_picked)

    def pair(self, stroke: int) -> Pair:
        return int(self.strokes[stroke, 0]), int(self.strokes[stroke, 1])

    def at(self, x: float, y: float, reach: float, picked: Collection[int]) -> tuple[int, ...]:
        """The device at this point, or else the two of the nearest stroke within reach."""
        inside = (2 * np.abs(self.rings.centres - (x, y)) <= DEVICE_SIZE).all(axis=1)
        if inside.any():
            return (int(inside.argmax()),)
        if not len(shown := self.shown(picked)):
            return ()
        start, way = self.lines[shown, :2], self.lines[shown, 2:] - self.lines[shown, :2]
        along = (((x, y) - start) * way).sum(axis=1) / np.maximum((way**2).sum(axis=1), 1e-9)
        distances = np.hypot(*(start + np.clip(along, 0, 1)[:, None] * way - (x, y)).T)
        return self.pair(shown[distances.argmin()]) if distances.min() < reach else ()


def device_scene(traffic: Traffic) -> DeviceScene:
    links, pairs = traffic.links, {*traffic.links, *traffic.bytes_between}
    placed = rings(traffic.devices, {device for pair in pairs for device in pair})
    types = {link.strength: link.type for link in links.values()}
    strengths = sorted(types)
    ranks = {strength: rank for rank, strength in enumerate(strengths)}

    def look(pair: Pair) -> tuple[bool, int, str]:
        link = links.get(pair)
        return (False, ranks[link.strength], link.type) if link else (True, NO_LINK, "")

    rows = []
    for a, b in sorted(pairs, key=lambda pair: (look(pair), pair)):
        is_mutual = (b, a) in pairs
        is_equal = is_mutual and look((a, b)) == look((b, a))
        if a != b and not (is_equal and a > b):
            rows.append((a, b, look((a, b))[1], is_equal, _APART * (is_mutual and not is_equal)))
    table = np.array(rows, np.int64).reshape(-1, 5)
    source, target = table[:, 0], table[:, 1]
    ring = np.full(len(traffic.devices), -1)
    for number, task in enumerate(placed.tasks):
        ring[task.members] = number if len(task.members) <= LARGEST_RING else -1
    rows_of_links = (n for pair, link in links.items() for n in (*pair, ranks[link.strength]))
    linked, named = ints(rows_of_links).reshape(-1, 3), [types[each] for each in strengths]
    lines = _lines(placed.centres[source], placed.centres[target], table[:, 4])
    always = (ring[source] == ring[target]) & (ring[source] >= 0) | (len(ring) <= LARGEST_RING)
    return DeviceScene(
        placed, strengths, named, linked, table[:, :3], lines, table[:, 3] > 0, always
    )


def _lines(starts: Floats, ends: Floats, offsets: Ints) -> Floats:
    """From the rim of one device to that of the other, moved sideways by `offsets`."""
    way = ends - starts
    side = way[:, ::-1] * (-1, 1) * (offsets / np.hypot(*way.T))[:, None]
    inside = ((np.array(DEVICE_SIZE) / 2 + 4) / np.maximum(np.abs(way), 1e-9)).min(axis=1)[:, None]
    return np.hstack([starts + way * inside + side, ends - way * inside + side])

"""Which groups stand for a group when it is drawn: its children, or theirs where there is room."""

from collections.abc import Callable
from typing import NamedTuple

from costviewer.layout.grouping.group import Group, Sort


class Room(NamedTuple):
    # Groups give way to their children up to so many boxes, and large ones up to `most`.
    comfortable: int
    most: int
    # So many boxes should be single layers, if there are that many.
    layers: int


CANVAS, FRAME = Room(28, 40, 8), Room(14, 30, 0)
_YIELDING = frozenset({Sort.SCOPE, Sort.FAMILY, Sort.REGION})


class _Screen:
    def __init__(self, group: Group, children: Callable[[Group], list[Group]]) -> None:
        self._children, self.boxes = children, children(group)
        # A loop stays a box, or its trip count would be shown nowhere.
        while len(self.boxes) == 1 and self.boxes[0].sort not in (Sort.OPERATION, Sort.LOOP):
            self.boxes = children(self.boxes[0])

    def replace(self, groups: list[Group], most: int) -> bool:
        """With their children, if those fit."""
        count = len(self.boxes)
        for group in groups:
            if (count := count + len(self._children(group)) - 1) > most:
                return False
        self.boxes = [
            each for box in self.boxes for each in (self._children(box) if box in groups else [box])
        ]
        return True


def screen(
    group: Group,
    room: Room,
    children: Callable[[Group], list[Group]],
    weight: Callable[[Group], int],
) -> list[Group]:
    shown, whole, tried = _Screen(group, children), max(weight(group), 1), set[Group]()
    # Groups of one sort and depth open together, so that like things look alike.
    while waiting := [box for box in shown.boxes if box not in tried and box.sort in _YIELDING]:
        first = min(waiting, key=lambda box: (len(box.key), -weight(box)))
        alike = [box for box in waiting if (len(box.key), box.sort) == (len(first.key), first.sort)]
        twins = [box for box in alike if box.likeness == first.likeness]
        share = weight(first) / whole
        if not (
            shown.replace(alike, room.most if share > 2 / 3 else room.comfortable)
            or (share > 2 / 3 and shown.replace([first], room.most))
            or (first.sort is Sort.SCOPE and shown.replace(twins, room.comfortable))
        ):
            tried.update(twins if first.sort is Sort.SCOPE else alike)
    # An author draws the first of many blocks in full.
    tried.clear()
    while sum(box.sort is Sort.LAYER and box.layers == 1 for box in shown.boxes) < room.layers:
        waiting = [box for box in shown.boxes if box not in tried and box.sort in _YIELDING]
        if not (block := next((box for box in waiting if box.layers), None)):
            break
        tried.add(block)
        shown.replace([block], room.most)
    return shown.boxes

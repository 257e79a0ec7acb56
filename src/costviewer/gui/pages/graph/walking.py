"""Where the arrow keys lead."""

import numpy as np

from costviewer.graph.arrays import Ints
from costviewer.present.picture import Picture


class Walker:
    """Up and down follow an edge. Left and right go to the others that could have been followed."""

    def __init__(self) -> None:
        self._choices: list[int] = []

    def step(self, picture: Picture, selected: Ints, across: int, down: int) -> int | None:
        scene, routes = picture.scene, picture.scene.routes
        if not len(selected):
            return int(picture.strength.argmax()) if len(scene) else None
        box = int(selected[0])
        if down:
            here, there = (
                (routes.source, routes.target) if down > 0 else (routes.target, routes.source)
            )
            edges = np.flatnonzero((here == box) & (there != box))
            self._choices = sorted(
                set(there[edges].tolist()), key=lambda other: scene.boxes[0, other]
            )
            # The trunk: a drawn edge before a hidden one, then the most bytes.
            best = np.lexsort((picture.edge_bytes[edges], routes.drawn[edges]))
            return int(there[edges[best[-1]]]) if len(edges) else None
        if box in self._choices and len(self._choices) > 1:
            return self._choices[(self._choices.index(box) + across) % len(self._choices)]
        offsets = scene.boxes[:2] - scene.boxes[:2, [box]]
        distance = np.where(
            offsets[0] * across > 1, np.abs(offsets[0]) + 4 * np.abs(offsets[1]), np.inf
        )
        return int(distance.argmin()) if np.isfinite(distance).any() else None

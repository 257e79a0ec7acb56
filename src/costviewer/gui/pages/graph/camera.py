"""Where the camera goes when the scene changes, or a selection is to be seen."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from costviewer.graph.arrays import Ints
from costviewer.gui.widgets.viewport import Viewport
from costviewer.layout.grouping.group import Key
from costviewer.layout.scene import Scene, touching
from costviewer.paint.boxes import box_rect, frame_rect
from costviewer.session.tab import Tab

_READABLE, _BARELY_READABLE = 0.7, 0.5
_LOWEST_HEADER = 0.45


def _group_rect(scene: Scene, key: Key) -> QRectF | None:
    frames = [frame_rect(frame) for frame in scene.frames if frame.group.key == key]
    boxes = [box_rect(scene, box) for box, group in enumerate(scene.groups) if group.key == key]
    return next(iter(frames + boxes), None)


def _top_centre(rect: QRectF) -> QPointF:
    return QPointF(rect.center().x(), rect.top())


def _landmark(viewport: Viewport, old: Scene, tab: Tab) -> tuple[QRectF, QRectF] | None:
    """A box that both scenes have, before and after: a selected one, or else the nearest.

    That is the nearest to what was removed, or to the middle of the view.
    """
    new, in_old = tab.navigation.scene, tab.navigation.in_last_scene
    was = old.box_of if in_old is None else np.append(old.box_of, -1)[in_old]
    if len(was) != len(new.box_of) or not len(
        nodes := np.flatnonzero((was >= 0) & (new.box_of >= 0))
    ):
        return None
    region, centres = viewport.region, (old.boxes[:2] + old.boxes[2:]) / 2
    in_view = touching(old.boxes, region.left(), region.top(), region.right(), region.bottom())
    removed = np.setdiff1d(in_view, was[nodes])
    middle = centres[:, removed].mean(axis=1) if len(removed) else region.center().toTuple()
    distance = np.hypot(*(centres.T[was[nodes]] - np.array(middle)).T)
    distance[np.isin(nodes, tab.selection.nodes) & np.isin(was[nodes], in_view)] = 0
    node = nodes[distance.argmin()]
    return box_rect(old, int(was[node])), box_rect(new, int(new.box_of[node]))


def _with_both_sides_in_view(viewport: Viewport, frame: QRectF, middle: float) -> float:
    """A frame's title is at its left, and its buttons at its right."""
    room = viewport.width() - 24
    if frame.width() * viewport.scale > room:
        least = min(viewport.scale, _BARELY_READABLE)
        viewport.centre_on(frame.center(), max(room / frame.width(), least))
    half = frame.width() * viewport.scale / 2 + 12
    return max(min(middle, viewport.width() - half), half)


def follow(viewport: Viewport, old: Scene | None, tab: Tab) -> None:
    transition, before, after = tab.navigation.transition, None, None
    if old is not None and transition.anchor is not None:
        before = _group_rect(old, transition.anchor)
        after = _group_rect(tab.navigation.scene, transition.anchor)
    if old is not None and not transition.refit and not (before and after):
        before, after = _landmark(viewport, old, tab) or (None, None)
    if before and after:
        spot = viewport.to_screen(_top_centre(before))
        is_opened = transition.anchor is not None and after.height() > before.height()
        if is_opened and spot.y() > _LOWEST_HEADER * viewport.height():
            # Low on the screen, a frame grows upward too. It still covers what was clicked.
            spare = (after.height() - before.height()) * viewport.scale
            overhang = spot.y() + after.height() * viewport.scale + 12 - viewport.height()
            spot -= QPointF(0, max(min(spare, overhang, spot.y() - 24), 0))
        if is_opened:
            spot.setX(_with_both_sides_in_view(viewport, after, spot.x()))
        viewport.place(_top_centre(after), spot)
    else:
        viewport.refit()


def reveal(viewport: Viewport, scene: Scene, boxes: Ints, closely: bool = False) -> None:
    """The camera stays if they can be read where they are."""
    if not len(boxes):
        return
    corners = scene.boxes[:, boxes]
    wanted = QRectF(
        QPointF(*corners[:2].min(axis=1).tolist()), QPointF(*corners[2:].max(axis=1).tolist())
    )
    fitting = viewport.scale_to_fit(wanted.adjusted(-30, -30, 30, 30).size())
    if closely:
        viewport.centre_on(wanted.center(), fitting)
    elif not viewport.region.contains(wanted) or viewport.scale < min(_READABLE, fitting / 2):
        scale = viewport.scale if viewport.scale >= _READABLE else 1
        viewport.centre_on(wanted.center(), min(scale, fitting))

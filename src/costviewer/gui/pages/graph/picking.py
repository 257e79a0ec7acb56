"""What is under the pointer."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from costviewer.layout.scene import FRAME_HEADER, Scene, touching
from costviewer.paint.boxes import LABELLED, box_rect, entering_icon, frame_rect, opening_icon
from costviewer.present.details import Hit

_REACH = 4


def hit_at(scene: Scene, at: QPointF, scale: float) -> Hit:
    x, y, reach = at.x(), at.y(), _REACH / scale

    def is_on(icon: QRectF) -> bool:
        return scale >= LABELLED and icon.adjusted(-_REACH, -_REACH, _REACH, _REACH).contains(at)

    around = x - reach, y - reach, x + reach, y + reach
    boxes = touching(scene.boxes, *((x, y, x, y) if scale >= LABELLED else around))
    if len(boxes):
        centres = (scene.boxes[:2, boxes] + scene.boxes[2:, boxes]) / 2
        box = int(boxes[np.hypot(centres[0] - x, centres[1] - y).argmin()])
        opens = scene.node_of[box] < 0 and is_on(opening_icon(box_rect(scene, box)))
        return Hit(box=box, icon="opens" if opens else None)
    for frame in reversed(scene.frames):
        if frame_rect(frame).contains(at) and y < frame.y + FRAME_HEADER:
            if is_on(entering_icon(frame_rect(frame))):
                return Hit(frame=frame, icon="enters")
            return Hit(
                frame=frame, icon="opens" if is_on(opening_icon(frame_rect(frame))) else None
            )
    edges = touching(scene.routes.bounds, *around).tolist() if scale >= LABELLED else []
    distance, edge = min(
        ((_distance(scene, edge, x, y), edge) for edge in edges), default=(np.inf, None)
    )
    return Hit(edge=edge) if distance <= reach + 2 else Hit()


def _distance(scene: Scene, edge: int, x: float, y: float) -> float:
    line = scene.routes.line(edge)
    start, way = line[:-1], np.diff(line, axis=0)
    along = np.clip(
        (((x, y) - start) * way).sum(axis=1) / np.maximum((way**2).sum(axis=1), 1e-9), 0, 1
    )
    return float(np.hypot(*(start + along[:, None] * way - (x, y)).T).min())

"""Names for the hottest boxes, from too far away to read their labels."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from costviewer.graph.arrays import Ints
from costviewer.graph.text import printable
from costviewer.gui.canvas.drawing import draw_tag, pen, text_width
from costviewer.gui.canvas.picture import Picture
from costviewer.gui.canvas.viewport import Viewport

_CANDIDATES, _SHOWN, _LONGEST = 200, 6, 46


def hottest_boxes(picture: Picture) -> Ints:
    strength, metric = picture.strength, picture.colouring.metric
    hot = np.flatnonzero(strength > 0.3) if metric and metric.additive else np.zeros(0, np.int64)
    found: Ints = hot[np.argsort(-strength[hot], kind="stable")[:_CANDIDATES]]
    return found


def paint_callouts(painter: QPainter, picture: Picture, boxes: Ints, viewport: Viewport) -> None:
    """In the widget's own coordinates."""
    scene, theme, screen = picture.scene, picture.theme, QRectF(viewport.rect())
    taken: list[QRectF] = []
    for box, (left, top, right, bottom) in zip(
        boxes.tolist(), scene.boxes[:, boxes].T.tolist(), strict=True
    ):
        ends = [viewport.to_screen(QPointF(x, (top + bottom) / 2)) for x in (right, left)]
        if len(taken) == _SHOWN or not screen.contains(ends[0]):
            continue
        parts = scene.label(box).split("/")
        name = f"{parts[-3]}/…/{parts[-1]}" if len(parts) > 2 else "/".join(parts)
        name = name if len(name) <= _LONGEST else "…" + name[1 - _LONGEST :]
        text = printable(f"{name}  {picture.value_text(box)}")
        half = text_width(text, 10) / 2 + 4
        for end, side, lift in (
            (ends[0], 1, -12),
            (ends[1], -1, -12),
            (ends[0], 1, 12),
            (ends[1], -1, 12),
        ):
            centre = end + QPointF(side * (half + 14), lift)
            plate = QRectF(centre.x() - half, centre.y() - 8, 2 * half, 16)
            if screen.contains(plate) and not any(plate.intersects(other) for other in taken):
                taken.append(plate)
                painter.setPen(pen(theme.ink, 0.8))
                painter.drawLine(end, centre - QPointF(side * half, 0))
                draw_tag(painter, centre, text, theme.ink, theme.paper)
                break

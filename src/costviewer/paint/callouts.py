"""Names for the hottest boxes, from too far away to read their labels."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from costviewer.graph.arrays import Ints
from costviewer.graph.text import printable
from costviewer.paint.drawing import draw_tag, pen, text_width
from costviewer.present.picture import Picture

# Below this scale, labels are hard to read even where they are drawn.
CALLED_OUT = 0.56
_CANDIDATES, _SHOWN, _LONGEST = 200, 6, 46


def hottest_boxes(picture: Picture) -> Ints:
    strength, metric = picture.strength, picture.colouring.metric
    hot = np.flatnonzero(strength > 0.3) if metric and metric.additive else np.zeros(0, np.int64)
    found: Ints = hot[np.argsort(-strength[hot], kind="stable")[:_CANDIDATES]]
    return found


def paint_callouts(
    painter: QPainter,
    picture: Picture,
    boxes: Ints,
    room: QRectF,
    to_room: Callable[[QPointF], QPointF],
) -> None:
    scene, theme = picture.scene, picture.theme
    rects = [
        QRectF(to_room(QPointF(left, top)), to_room(QPointF(right, bottom)))
        for left, top, right, bottom in scene.boxes[:, boxes].T.tolist()
    ]
    seen = [pair for pair in zip(boxes.tolist(), rects, strict=True) if room.intersects(pair[1])]
    taken = [rect for _, rect in seen[: 2 * _SHOWN]]
    for box, rect in seen[:_SHOWN]:
        name = scene.label(box)
        if len(name) > _LONGEST and len(parts := name.split("/")) > 2:
            name = f"{parts[-3]}/…/{parts[-1]}"
        name = name if len(name) <= _LONGEST else "…" + name[1 - _LONGEST :]
        text = printable(f"{name}  {picture.value_text(box)}")
        half = text_width(text, 11) / 2 + 4
        for lift, side in ((lift, side) for lift in (-12, 12, -32, 32) for side in (1, -1)):
            end = rect.center() + QPointF(side * rect.width() / 2, 0)
            centre = end + QPointF(side * (half + 14), lift)
            plate = QRectF(centre.x() - half, centre.y() - 9, 2 * half, 18)
            if room.contains(plate) and not any(plate.intersects(other) for other in taken):
                taken.append(plate)
                painter.setPen(pen(theme.ink, 0.8))
                painter.drawLine(end, centre - QPointF(side * half, 0))
                draw_tag(painter, centre, text, theme.ink, theme.paper, 11)
                break

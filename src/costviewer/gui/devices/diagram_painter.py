"""Draws devices, their links and the traffic that has no link."""

from collections.abc import Collection

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from costviewer.graph.metrics import TIME
from costviewer.graph.text import printable, shortened
from costviewer.graph.units import Unit, readable
from costviewer.gui.canvas.drawing import (
    LEFT,
    RIGHT,
    draw_arrowhead,
    draw_tag,
    draw_text,
    faded,
    pen,
    text_width,
)
from costviewer.gui.canvas.legend import Legend
from costviewer.gui.devices.picture import DevicePicture, Stroke
from costviewer.gui.theme import CATEGORIES, ink_on

_MOST_LABELLED = 14
_MOST_IN_LEGEND = 6
_NO_LINK_DASHES = (5, 4)


def paint_devices(
    painter: QPainter,
    picture: DevicePicture,
    picked: Collection[int] = (),
    lit: Collection[int] = (),
) -> None:
    """The links of the `picked` device, or between the picked two, stand out."""
    theme, traffic = picture.theme, picture.traffic
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    _clusters(painter, picture)
    strokes = picture.strokes(picked)
    chosen = [s for s in strokes if picked and set(picked) <= set(s.pair)]
    for stroke in strokes:
        painter.setOpacity(0.2 if picked and stroke not in chosen else 1)
        _stroke(painter, picture, stroke)
    painter.setOpacity(1)
    for device in range(len(traffic.devices)):
        _device(painter, picture, device, device in picked or device in lit)
    busy = [s for s in strokes if {s.pair, s.pair[::-1]} & traffic.bytes_between.keys()]
    labelled = chosen or next((few for few in (strokes, busy) if len(few) <= _MOST_LABELLED), [])
    placed: list[QPointF] = []

    def clearance(spot: QPointF) -> float:
        gaps = (max(abs(spot.x() - q.x()) / 130, abs(spot.y() - q.y()) / 20) for q in placed)
        return min([1, *gaps])

    for stroke in labelled:
        text, line = picture.stroke_text(stroke), stroke.line
        # A one-way arrow has its label on its own side, so that both stay in sight.
        normal = QPointF(-line.dy(), line.dx()) / (line.length() or 1)
        reach = abs(normal.x()) * (text_width(text, 11) / 2 + 4) + abs(normal.y()) * 8 + 5
        aside = QPointF() if stroke.both_ways else normal * reach
        placed.append(max((line.pointAt(at) + aside for at in (0.5, 0.28, 0.72)), key=clearance))
        ink = theme.danger if stroke.pair in picture.unlinked else theme.ink
        draw_tag(painter, placed[-1], text, ink, theme.paper, 11)


def _clusters(painter: QPainter, picture: DevicePicture) -> None:
    theme, layout = picture.theme, picture.rings
    for task in layout.tasks if len(layout.tasks) > 1 else ():
        bounds = QRectF()
        for device in task.members:
            bounds |= picture.rect(device).adjusted(-30, -36, 30, 30)
        painter.setPen(pen(theme.line))
        painter.setBrush(QColor(theme.frame))
        painter.drawRoundedRect(bounds, 10, 10)
        painter.setPen(QColor(theme.ink))
        draw_text(
            painter,
            QRectF(bounds.left() + 10, bounds.top() + 2, bounds.width() - 20, 16),
            task.title or "local task",
            12,
            LEFT,
            True,
        )
    for number, numa in enumerate(layout.numa_nodes):
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(CATEGORIES[number % 2 * 2], 0.4))
        for device in numa.members:
            painter.drawRoundedRect(picture.rect(device).adjusted(-7, -7, 7, 7), 11, 11)


def _stroke(painter: QPainter, picture: DevicePicture, stroke: Stroke) -> None:
    link, line = picture.traffic.links.get(stroke.pair), QLineF(stroke.line)
    alarm = picture.theme.danger if stroke.pair in picture.unlinked else picture.theme.crossing
    colour, width = picture.link_style(link.strength) if link else (QColor(alarm), 1.6)
    if not stroke.both_ways:
        draw_arrowhead(painter, line.p1(), line.p2(), 9 + 1.4 * width, colour)
        line.setLength(line.length() - 8 - width)
    painter.setPen(pen(colour, width, () if link else _NO_LINK_DASHES))
    painter.drawLine(line)


def _device(painter: QPainter, picture: DevicePicture, place: int, marked: bool) -> None:
    theme, device, rect = picture.theme, picture.traffic.devices[place], picture.rect(place)
    load, fill = (
        picture.traffic.loads[place],
        QColor(*picture.heat.fills(picture.loads[place : place + 1])[0].tolist()),
    )
    missing = device.position is None and bool(picture.traffic.topology.devices)
    painter.setPen(pen(theme.accent, 3.2) if marked else pen(theme.line, 1, (3, 2) * missing))
    painter.setBrush(fill)
    painter.drawRoundedRect(rect, 6, 6)
    ink, line = ink_on(fill), QRectF(rect.left() + 7, rect.top() + 6, rect.width() - 14, 18)
    painter.setPen(ink)
    time = "" if load is None else readable(load, TIME.unit)
    draw_text(
        painter,
        line.adjusted(0, 0, -52 * bool(time), 0),
        str(device.name._replace(task="")),
        14,
        LEFT,
        True,
    )
    draw_text(painter, line, time, 12, RIGHT)
    used, limit = picture.peaks.get(place), device.memory_limit
    sizes = [readable(size, Unit.BYTES) for size in (used, limit) if size]
    memory = " of ".join(sizes) if len(sizes) != 1 else f"{'peak' if used else 'limit'} {sizes[0]}"
    draw_text(painter, line.translated(0, 19), memory or "not listed" * missing, 11, LEFT)
    draw_text(painter, line.translated(0, 42), picture.numa_titles.get(place, ""), 10, LEFT)
    if used and limit > 0:
        bar = QRectF(line.left(), line.top() + 37, line.width(), 5)
        painter.fillRect(bar, faded(ink, 0.22))
        painter.fillRect(
            bar.adjusted(0, 0, min(max(used / limit, 0.015) - 1, 0) * bar.width(), 0),
            QColor(theme.danger) if used > limit else ink,
        )
    painter.setBrush(Qt.BrushStyle.NoBrush)


def paint_device_legend(painter: QPainter, rect: QRectF, picture: DevicePicture) -> None:
    legend, links, free = (
        Legend(painter, rect, picture.theme),
        picture.traffic.links,
        rect.left() + 10,
    )
    if any(picture.traffic.loads):
        legend.ramp(picture.heat)
        free = legend.end
    types = {link.strength: link.type for link in links.values()}
    strengths = picture.strengths[::-1]
    if picture.unlinked:
        legend.line("traffic, no link", picture.theme.danger, 1.6, _NO_LINK_DASHES)
    for strength in (
        strengths if len(strengths) <= _MOST_IN_LEGEND else (strengths[0], strengths[-1])
    ):
        legend.line(
            printable(f"{shortened(types[strength], 16)} {strength}"), *picture.link_style(strength)
        )
    if set(picture.traffic.bytes_between) - set(links) - picture.unlinked:
        legend.line("traffic", picture.theme.crossing, 1.6, _NO_LINK_DASHES)
    legend.note(picture.explanation, free)

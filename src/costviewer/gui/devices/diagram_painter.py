"""Draws devices, their links and the traffic that has no link."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from costviewer.analysis.insights import Insights
from costviewer.analysis.traffic import Pair, Traffic
from costviewer.graph.metrics import TIME
from costviewer.graph.text import printable, shortened
from costviewer.graph.units import Unit, readable
from costviewer.gui.canvas.colouring import Heat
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
from costviewer.gui.theme import CATEGORIES, Theme, ink_on
from costviewer.layout.device_rings import DEVICE_SIZE, LARGEST_RING, Rings, rings

_WEAK = "#e8830c"
_MOST_LABELLED = 14
_MOST_IN_LEGEND = 6
_NO_LINK_DASHES = (5, 4)


class Stroke(NamedTuple):
    """A link, or traffic where there is none. One stroke serves both ways if they are equal."""

    pair: Pair
    line: QLineF
    both_ways: bool


@dataclass(frozen=True, eq=False)
class DevicePicture:
    insights: Insights
    theme: Theme

    @property
    def traffic(self) -> Traffic:
        return self.insights.traffic

    @cached_property
    def rings(self) -> Rings:
        pairs = (*self.traffic.links, *self.traffic.bytes_between)
        return rings(self.traffic.devices, {device for pair in pairs for device in pair})

    @cached_property
    def loads(self) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
        return np.array(self.traffic.loads, float)

    @cached_property
    def heat(self) -> Heat:
        return Heat.of(TIME, self.loads, "linear", self.theme)

    @cached_property
    def peaks(self) -> dict[int, int]:
        devices = self.insights.memory.devices if self.insights.memory else []
        return {int(self.traffic.placement[device.nodes[0]]): device.peak for device in devices}

    @cached_property
    def strengths(self) -> list[int]:
        return sorted({link.strength for link in self.traffic.links.values()})

    @cached_property
    def unlinked(self) -> set[Pair]:
        return {(t.source, t.target) for t in self.traffic.transfers if t.unlinked}

    @cached_property
    def numa_titles(self) -> dict[int, str]:
        return {device: numa.title for numa in self.rings.numa_nodes for device in numa.members}

    def rank(self, strength: int) -> float:
        """From 0 for the weakest to 1. Strength is a rank, so only its order shows."""
        return (
            self.strengths.index(strength) / (len(self.strengths) - 1)
            if len(self.strengths) > 1
            else 0.5
        )

    def link_style(self, strength: int) -> tuple[QColor, float]:
        """From thin and orange for the weakest, to wide and blue for the strongest."""
        rank = self.rank(strength)
        colour = _WEAK if rank == 0 else self.theme.line if rank < 0.5 else self.theme.accent
        return QColor(colour), 1.5 + 4 * rank

    def rect(self, device: int) -> QRectF:
        x, y = self.rings.centres[device].tolist()
        return QRectF(x - DEVICE_SIZE[0] / 2, y - DEVICE_SIZE[1] / 2, *DEVICE_SIZE)

    @cached_property
    def _in_rings(self) -> dict[int, int]:
        return {
            d: i
            for i, task in enumerate(self.rings.tasks)
            if len(task.members) <= LARGEST_RING
            for d in task.members
        }

    def strokes(self, picked: Collection[int]) -> list[Stroke]:
        """Weakest first. Among many devices, only those of the picked ones."""
        links, ring, few = (
            self.traffic.links,
            self._in_rings,
            len(self.traffic.devices) <= LARGEST_RING,
        )

        def look(pair: Pair) -> tuple[int, str]:
            return (links[pair].strength, links[pair].type) if pair in links else (2**40, "")

        pairs, strokes = {*links, *self.traffic.bytes_between}, []
        shown = (
            p
            for p in pairs
            if few or p[0] in picked or p[1] in picked or ring.get(p[0], -1) == ring.get(p[1])
        )
        for a, b in sorted(shown, key=lambda pair: (look(pair), pair)):
            equal = (b, a) in pairs and look((a, b)) == look((b, a))
            if a != b and not (equal and a > b):
                strokes.append(
                    Stroke((a, b), self._line(a, b, 7 * ((b, a) in pairs and not equal)), equal)
                )
        return strokes

    def _line(self, source: int, target: int, offset: float) -> QLineF:
        start, end = self.rect(source).center(), self.rect(target).center()
        way = end - start
        side = QPointF(-way.y(), way.x()) * (offset / math.hypot(way.x(), way.y()))
        inside = min(
            (DEVICE_SIZE[0] / 2 + 4) / (abs(way.x()) or 1e-9),
            (DEVICE_SIZE[1] / 2 + 4) / (abs(way.y()) or 1e-9),
        )
        return QLineF(start + way * inside + side, end - way * inside + side)

    def stroke_text(self, stroke: Stroke) -> str:
        (a, b), link = stroke.pair, self.traffic.links.get(stroke.pair)
        sent = (
            self.traffic.bytes_between[a, b] + stroke.both_ways * self.traffic.bytes_between[b, a]
        )
        what = (
            f"{shortened(link.type, 16)} {link.strength}"
            if link
            else "no link" * (stroke.pair in self.unlinked)
        )
        return printable(
            " · ".join(filter(None, (what, readable(sent, Unit.BYTES) * bool(sent or not what))))
        )

    @property
    def explanation(self) -> str:
        topology = self.traffic.topology
        if not topology.devices:
            return "No links are known. File ▸ Attach Devices… or --devices adds them."
        if not topology.links:
            return "The device file lists no links."
        if topology.derived:
            return "Strengths are derived from nvidia-smi's link types, as ranks and not speeds."
        if len(self.strengths) == 1:
            return "All links are equal, as is usual: TensorFlow only records peer access."
        return "Strength ranks links; it is not a speed. A plain line is equal both ways."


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

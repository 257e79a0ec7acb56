"""Devices, links and traffic with their places, colours and words."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor

from costviewer.analysis.insights import Insights
from costviewer.analysis.traffic import Pair, Traffic
from costviewer.graph.metrics import TIME
from costviewer.graph.text import printable, shortened
from costviewer.graph.units import Unit, readable
from costviewer.gui.canvas.colouring import Heat
from costviewer.gui.theme import Theme
from costviewer.layout.device_rings import DEVICE_SIZE, LARGEST_RING, Rings, rings

_WEAK = "#e8830c"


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

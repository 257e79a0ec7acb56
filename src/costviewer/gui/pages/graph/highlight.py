"""The selection over the picture: its boxes, its inputs and its consumers."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from costviewer.graph.arrays import Ints
from costviewer.layout.detours import detours
from costviewer.layout.scene import BRIDGE, Scene, touching
from costviewer.paint.boxes import LABELLED, TITLED, box_rect, frame_rect
from costviewer.paint.drawing import faded, pen
from costviewer.paint.labels import Labels, paint_labels
from costviewer.paint.near import draw_edge, draw_route
from costviewer.present.picture import Picture
from costviewer.session.selection import Selection

# Each is a shape of its own, drawn on every frame.
_MOST_SHAPES = 400
_FEW = 8


class Highlight:
    def __init__(self, scene: Scene, selection: Selection) -> None:
        routes = scene.routes
        chosen = scene.boxes_with(selection.nodes)
        self.boxes = np.flatnonzero(chosen)
        key = selection.group.key if selection.group else None
        self._frames = [frame for frame in scene.frames if frame.group.key == key]
        # The left-out edges of a whole frame, or of many nodes, would bury them.
        is_closed_group = selection.group is not None and not self._frames
        shows_detours = len(selection.nodes) <= _FEW or is_closed_group
        edges, picked = scene.structure.edges, np.zeros(len(scene.box_of), bool)
        picked[selection.nodes] = True
        into, out_of, bridging = picked[edges.target], picked[edges.source], routes.kind == BRIDGE
        inputs = scene.routes_with(into if shows_detours else into & ~out_of)
        inputs |= bridging & chosen[routes.target]
        outputs = scene.routes_with(out_of & ~into) | bridging & chosen[routes.source]
        shown = routes.drawn[routes.drawn_as] | shows_detours
        self._inputs = np.flatnonzero(inputs & shown)
        self._outputs = np.flatnonzero(outputs & shown)
        if selection.edge is not None and routes.standing_for[selection.edge] >= 0:
            self._inputs, self._outputs = routes.standing_for[[selection.edge]], self._outputs[:0]
        self._inputs, self._outputs = self._inputs[:_MOST_SHAPES], self._outputs[:_MOST_SHAPES]
        is_wanted = routes.incomplete & shows_detours
        left_out = (edges[is_wanted[edges]] for edges in (self._inputs, self._outputs))
        # For each edge that is not drawn all the way, a line from box to box.
        self.detours = detours(scene, *left_out)
        lit = routes.drawn_as[np.append(self._inputs, self._outputs)].tolist()
        self._chords = routes.chords.keys() & lit

    def paint_chords(
        self, painter: QPainter, picture: Picture, labels: Labels, scale: float
    ) -> None:
        """A chord's colour tells its link, so the selection's keep theirs and the others fade."""
        routes, paper = picture.scene.routes, picture.theme.paper
        if not self._chords:
            return
        for edge in sorted(routes.chords, key=self._chords.__contains__):
            colour = (
                QColor(picture.chord_colour(edge)) if edge in self._chords else faded(paper, 0.8)
            )
            width = max(float(picture.edge_widths[edge]) + 0.4, 1.5 / scale)
            draw_route(painter, routes, edge, colour, width)
        tags = labels.on_chords(scale) if scale >= LABELLED else []
        paint_labels(
            painter, [t._replace(is_dimmed=t.chord not in self._chords) for t in tags], paper
        )

    def paint(self, painter: QPainter, picture: Picture, region: QRectF, scale: float) -> None:
        routes, theme = picture.scene.routes, picture.theme
        for edges, ends, colour in (
            (self._inputs, routes.source, theme.accent),
            (self._outputs, routes.target, theme.consumer),
        ):
            for edge in edges.tolist():
                if routes.drawn[edge] and edge not in routes.chords:
                    width = max(float(picture.edge_widths[edge]) + 0.4, 1.5 / scale)
                    draw_route(painter, routes, edge, QColor(colour), width)
                if (line := self.detours.get(edge)) is not None:
                    width, kind = max(1.3, 1 / scale), int(routes.kind[edge])
                    draw_edge(painter, line, QColor(colour), width, kind)
            _outline(painter, picture, np.unique(ends[edges]), region, colour, 1.6, scale)
        if not self._frames:
            _outline(painter, picture, self.boxes, region, theme.accent, 3.2, scale)
        for frame in self._frames:
            painter.setPen(pen(theme.accent, 3, cosmetic=True))
            painter.drawRoundedRect(frame_rect(frame), 8, 8)


def _outline(
    painter: QPainter,
    picture: Picture,
    boxes: Ints,
    region: QRectF,
    colour: str,
    width: float,
    scale: float,
) -> None:
    scene = picture.scene
    corners = region.left(), region.top(), region.right(), region.bottom()
    seen = boxes[touching(scene.boxes[:, boxes], *corners)]
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(pen(colour, width, cosmetic=True))
    if len(seen) > _MOST_SHAPES:
        sample = seen[:: len(seen) // (8 * _MOST_SHAPES) + 1]
        centres = (scene.boxes[:2, sample] + scene.boxes[2:, sample]) / 2
        painter.drawPoints([QPointF(x, y) for x, y in centres.T.tolist()])
        return
    # From close by it hugs the box, to stay clear of the labels around it.
    gap = 1 if scale >= TITLED else 2.5 / scale
    for box in seen.tolist():
        painter.drawRoundedRect(box_rect(scene, box).adjusted(-gap, -gap, gap, gap), 6, 6)

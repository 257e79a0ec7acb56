"""The labels beside boxes and edges: each stands where it is clear of all else, or is left out."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from costviewer.graph.arrays import Floats, Ints, ints
from costviewer.layout import obstacles
from costviewer.layout.label_placement import are_free, first_free
from costviewer.layout.scene import STUB_INSET, touching
from costviewer.paint.drawing import (
    draw_plate,
    draw_text,
    elided,
    faded,
    least_size,
    plate_size,
    text_width,
)
from costviewer.present.box_texts import callouts, status_tags, stub_name, stub_others
from costviewer.present.picture import Picture

# Labels come in few font sizes, so that a zoom seldom has to place them anew.
_SIZES = (10, 12, 14, 17, 20, 24, 30, 36)
_LARGEST_SHAPE, _LARGEST_STUB_NAME, _LARGEST_TAG = 12, 14, 24
# Labels are placed for one square cell at a time. None reaches farther than this out of its own.
_CELL, _REACH = 900.0, 330.0
_WIDEST, _LONG_EDGE = 240.0, 360.0
# How far labels may stand out of the drawing, and must stay from a box and from a line.
_OVERHANG, _FROM_A_BOX, _FROM_A_LINE = 19.0, 4.0, 1.5
_MOST_TAGGED_CHORDS, _MOST_WITH_BYTES = 64, 10
_ALONG_A_CHORD = sorted(np.linspace(0.08, 0.92, 43).tolist(), key=lambda share: abs(share - 0.5))

_Point = tuple[float, float]
_Window = tuple[float, float, float, float]


class Label(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str
    size: int
    ink: str
    has_plate: bool = False
    is_dimmed: bool = False
    # The chord that it interrupts, or -1.
    chord: int = -1

    @property
    def rect(self) -> QRectF:
        return QRectF(self.left, self.top, self.right - self.left, self.bottom - self.top)


class _Level(NamedTuple):
    """What is placed so far at one font size."""

    # The middle of each callout's mark, by its node.
    marks: dict[int, QPointF]
    # The marks and the chords' tags, which go first.
    first: list[Label]
    cells: dict[tuple[int, int], list[Label]]


class Labels:
    """Those of one picture. They are placed as they come into view, and then stay."""

    def __init__(self, picture: Picture, detours: Mapping[int, Floats] | None = None) -> None:
        self._picture, self._scene, self._detours = picture, picture.scene, detours or {}
        # While the camera moves, labels that are not placed yet wait for it to rest.
        self.is_paused = False
        self._levels: dict[int, _Level] = {}
        self._obstacles: dict[_Window, tuple[Floats, Ints]] = {}

    def within(self, region: QRectF, scale: float) -> list[Label]:
        if not (size := _size_at(scale)):
            return []
        if self.is_paused and size not in self._levels and not self._scene.routes.chords:
            return []
        level = self._level(size)
        found = [label for label in level.first if label.text]
        columns = _cells(region.left(), region.right(), self._scene.width)
        rows = _cells(region.top(), region.bottom(), self._scene.height)
        for cell in product(columns, rows):
            if cell not in level.cells and not self.is_paused:
                level.cells[cell] = self._in_cell(cell, size, level)
            found += level.cells.get(cell, ())
        left, top = region.left(), region.top()
        right, bottom = region.right(), region.bottom()
        return [
            each
            for each in found
            if each.left < right and each.right > left and each.top < bottom and each.bottom > top
        ]

    def on_chords(self, scale: float) -> list[Label]:
        size = _size_at(scale)
        return [label for label in self._level(size).first if label.text] if size else []

    def marks(self, scale: float) -> Mapping[int, QPointF]:
        """The middle of the mark of each callout that has room, by its node."""
        return self._level(size).marks if (size := _size_at(scale)) else {}

    @cached_property
    def _called(self) -> list[int]:
        return [callout.node for callout in callouts(self._picture)]

    def _level(self, size: int) -> _Level:
        if size not in self._levels:
            level, scene = _Level({}, [], {}), self._scene
            if scene.routes.chords and size <= _LARGEST_TAG:
                whole = 0, 0, scene.width, scene.height
                level.first.extend(self._placed(self._chord_tags(size), whole, []))
            for node in self._called:
                box = int(scene.box_of[node])
                left, top, right, bottom = scene.boxes[:, box].tolist()
                window = left - 80, top - 80, right + 80, bottom + 80
                for mark in self._placed([self._mark(box, size)], window, level.first):
                    level.first.append(mark)
                    level.marks[node] = mark.rect.center()
            self._levels[size] = level
        return self._levels[size]

    def _in_cell(self, cell: tuple[int, int], size: int, level: _Level) -> list[Label]:
        scene, (left, top) = self._scene, (side * _CELL for side in cell)
        inner = left, top, left + _CELL, top + _CELL

        def owns(x: float, y: float) -> bool:
            return inner[0] <= x < inner[2] and inner[1] <= y < inner[3]

        boxes, edges = touching(scene.boxes, *inner), touching(scene.routes.bounds, *inner)
        # An edge's labels stand at its ends.
        firsts, lasts = scene.routes.starts[edges], scene.routes.starts[edges + 1] - 1
        ends = scene.routes.points[np.stack([firsts, lasts])]
        edges = edges[((ends >= inner[:2]) & (ends < inner[2:])).all(axis=2).any(axis=0)]
        wanted = [
            candidates
            for requests in (
                self._status_tags(boxes, size),
                self._link_tags(edges, size),
                self._stub_names(boxes, size),
                self._shapes(edges, size),
                self._detours_shapes(size),
            )
            for anchor, candidates in requests
            if owns(*anchor)
        ]
        neighbours = product(range(cell[0] - 1, cell[0] + 2), range(cell[1] - 1, cell[1] + 2))
        taken = level.first + [label for each in neighbours for label in level.cells.get(each, ())]
        window = left - _REACH, top - _REACH, inner[2] + _REACH, inner[3] + _REACH
        return self._placed(wanted, window, taken)

    def _placed(
        self, wanted: Iterable[list[Label]], window: _Window, taken: list[Label]
    ) -> list[Label]:
        """Of each label's candidates, the first that lies in the window and is free."""
        groups = list(wanted)
        if not (candidates := [each for group in groups for each in group]):
            return []
        label_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        rects, (fixed, owners) = _rectangles(candidates), self._obstacles_in(window)
        # No obstacle's owner is -2.
        own = ints(each.chord if each.chord >= 0 else -2 for each in candidates)
        free = are_free(rects, fixed, (own, owners) if own.max() >= 0 else None)
        free &= are_free(rects, obstacles.grown(_rectangles(taken), 2))
        extent = self._scene.width + _OVERHANG, self._scene.height + _OVERHANG
        free &= (np.maximum(window[:2], -_OVERHANG) <= rects[:2].T).all(axis=1)
        free &= (np.minimum(window[2:], extent) >= rects[2:].T).all(axis=1)
        left = np.flatnonzero(free)
        chosen = first_free(obstacles.grown(rects[:, left], 1), label_of[left])
        return [candidates[each] for each in left[chosen].tolist()]

    @cached_property
    def _frames(self) -> Floats:
        borders = obstacles.grown(obstacles.frame_borders(self._scene), _FROM_A_LINE + 1)
        return np.hstack([obstacles.frame_headers(self._scene), borders])

    def _obstacles_in(self, window: _Window) -> tuple[Floats, Ints]:
        """Boxes, frames, stubs and edges; and the edge that each is a piece of, or -1."""
        if window not in self._obstacles:
            scene, routes = self._scene, self._scene.routes
            around = window[0] - 20, window[1] - 20, window[2] + 20, window[3] + 20
            boxes, edges = touching(scene.boxes, *around), touching(routes.bounds, *around)
            lines = [*map(routes.line, edges.tolist()), *self._detours.values()]
            edges = np.append(edges, np.full(len(self._detours), -1))
            widths = np.where(edges >= 0, self._widths(edges), 2.8)
            is_chord = np.isin(edges, ints(routes.chords))
            pieces, line_of = obstacles.along_lines(lines, widths, is_chord, around)
            others = [obstacles.grown(scene.boxes[:, boxes], _FROM_A_BOX), self._frames]
            if self._picture.has_stubs:
                others.append(obstacles.grown(obstacles.stubs(scene, boxes), 3))
            rects = np.hstack([obstacles.grown(pieces, _FROM_A_LINE), *others])
            owners = np.full(rects.shape[1], -1)
            owners[: len(line_of)] = np.append(edges, -1)[line_of]
            near = touching(rects, *window)
            self._obstacles[window] = rects[:, near], owners[near]
        return self._obstacles[window]

    def _widths(self, edges: Ints) -> Floats:
        """At their widest, which is when they are selected."""
        widths: Floats = np.maximum(self._picture.edge_widths[edges], 2.4) + 0.4
        return widths

    def _mark(self, box: int, size: int) -> list[Label]:
        """Places for a callout's disc, next to its box."""
        left, top, right, bottom = self._scene.boxes[:, box].tolist()
        side, gap = 1.6 * size, _FROM_A_BOX + 0.1
        beside = product((left - gap - side, right + gap), (bottom - side, top))
        along = np.arange(left, right - side, side / 2).tolist()
        over = [(x, y) for y in (bottom + gap, top - gap - side) for x in along]
        return [Label(x, y, x + side, y + side, "", size, "") for x, y in (*beside, *over)]

    def _chord_tags(self, size: int) -> Iterator[list[Label]]:
        picture, routes = self._picture, self._scene.routes
        heaviest = sorted(routes.chords, key=lambda edge: -picture.edge_bytes[edge])
        for edge in heaviest[:_MOST_TAGGED_CHORDS]:
            (x0, y0), (x1, y1) = routes.line(edge).tolist()
            spots = [(x0 + (x1 - x0) * at, y0 + (y1 - y0) * at) for at in _ALONG_A_CHORD]
            texts, found = picture.chord_texts(edge), list[Label]()
            is_dimmed = picture.is_edge_dimmed(edge)
            for text in texts if len(heaviest) <= _MOST_WITH_BYTES else texts[-1:]:
                across, down = (side / 2 for side in plate_size(text, size))
                look = text, size, picture.chord_colour(edge), True, is_dimmed, edge
                found += [
                    Label(x - across, y - down, x + across, y + down, *look) for x, y in spots
                ]
            yield found

    def _status_tags(self, boxes: Ints, size: int) -> Iterator[tuple[_Point, list[Label]]]:
        for box in boxes[self._picture.has_status[boxes]].tolist():
            left, top, right, bottom = self._scene.boxes[:, box].tolist()
            for text, ink in status_tags(self._picture, box):
                (width, height), gap = plate_size(text, size), _FROM_A_BOX + 0.1
                along = np.arange(right - width, left - width / 2, -12).tolist()
                above = [(x, top - gap - height) for x in along]
                # Beside it first, since a tag between two layers could be of either box.
                beside = product((right + gap, left - gap - width), (top, bottom - height))
                spots = [*beside, *above, *((x, bottom + gap) for x in along)]
                tags = [Label(x, y, x + width, y + height, text, size, ink, True) for x, y in spots]
                yield (right, top), tags

    def _stub_names(self, boxes: Ints, size: int) -> Iterator[tuple[_Point, list[Label]]]:
        picture, height = self._picture, size * 1.1
        if size > _LARGEST_STUB_NAME or not picture.has_stubs:
            return
        for side, counts in enumerate(self._scene.left_out):
            for box in boxes[counts[boxes] > 0].tolist():
                left, top, right, bottom = self._scene.boxes[:, box].tolist()
                x = right - STUB_INSET if side else left + STUB_INSET
                y = bottom + _FROM_A_BOX + 0.1 if side else top - _FROM_A_BOX - 0.1 - height
                look, found = (size, picture.theme.faint, False, bool(picture.dimmed[box])), []
                for text in self._stub_texts(box, side, (right - left) / 2 - 24, size):
                    if (width := text_width(text, size)) <= _WIDEST:
                        # Toward the box's middle first. The gap leaves room for an arrowhead.
                        starts = (x - 6 - width, x + 6) if side else (x + 6, x - 6 - width)
                        found += [Label(s, y, s + width, y + height, text, *look) for s in starts]
                yield (x, y + height if not side else y), found

    def _stub_texts(self, box: int, side: int, room: float, size: int) -> Iterable[str]:
        """From the longest to the shortest. An op type is never cut."""
        name, is_op_type = stub_name(self._picture, box, side)
        others, leaf = stub_others(self._picture, box, side), name.rpartition("/")[2]
        room -= text_width(others, size)
        cut = leaf if is_op_type else elided(leaf, max(room, 60), size)
        return dict.fromkeys(each + others for each in (name, leaf, cut))

    def _link_tags(self, edges: Ints, size: int) -> Iterator[tuple[_Point, list[Label]]]:
        picture, routes = self._picture, self._scene.routes
        for edge in edges.tolist() if picture.links else ():
            if edge in picture.links and edge not in routes.chords:
                text = picture.link_text(edge)
                ink = picture.theme.crossing if picture.links[edge] else picture.theme.danger
                look = Label(0, 0, *plate_size(text, size), text, size, ink, True)
                yield from self._beside(edge, routes.line(edge), look)

    def _shapes(self, edges: Ints, size: int) -> Iterator[tuple[_Point, list[Label]]]:
        """A tensor that several boxes read has its shape on the first edge."""
        picture, routes, seen = self._picture, self._scene.routes, set[tuple[int, str]]()
        for edge in edges.tolist() if size <= _LARGEST_SHAPE else ():
            text = "" if edge in routes.chords else picture.shape_text(edge)
            if text and (key := (int(routes.source[edge]), text)) not in seen:
                seen.add(key)
                yield from self._shape(edge, routes.line(edge), size)

    def _detours_shapes(self, size: int) -> Iterator[tuple[_Point, list[Label]]]:
        """Where several inputs end as one line, only their starts tell their shapes apart."""
        ends = Counter(tuple(line[-1]) for line in self._detours.values())
        for edge, line in self._detours.items() if size <= _LARGEST_SHAPE else ():
            own = line if ends[tuple(line[-1])] == 1 else line[: min(3, max(len(line) - 1, 2))]
            yield from self._shape(edge, own, size)

    def _shape(self, edge: int, line: Floats, size: int) -> Iterator[tuple[_Point, list[Label]]]:
        text = self._picture.shape_text(edge)
        if text and (width := text_width(text, size)) <= _WIDEST:
            look = Label(0, 0, width, size * 1.1, text, size, self._picture.theme.faint)
            yield from self._beside(edge, line, look)

    def _beside(self, edge: int, line: Floats, look: Label) -> Iterator[tuple[_Point, list[Label]]]:
        """Places for a label next to an edge's start, and for another at the end of a long one."""
        width, height = look[2:4]
        [widest] = self._widths(ints([edge])).tolist()
        rest = *look[4:8], self._picture.is_edge_dimmed(edge)
        start, end = line[:4].tolist(), line[:-5:-1].tolist()
        is_long = math.dist(start[0], end[0]) > _LONG_EDGE
        for points in (start[:3], end[:3]) if is_long else (start,):
            corners = _corners_beside(points, width, height, widest)
            yield (
                (points[0][0], points[0][1]),
                [Label(x, y, x + width, y + height, *rest) for x, y in corners],
            )


def _corners_beside(
    points: list[list[float]], width: float, height: float, stroke: float
) -> Iterator[_Point]:
    """Top left corners for a label of this size, on either side of a line's segments."""
    aside = (obstacles.ARROWHEAD + stroke) / 2 + _FROM_A_LINE + 0.1
    inset = _FROM_A_BOX + 0.1 + height / 2
    for (x0, y0), (x1, y1) in pairwise(points):
        step = math.copysign(inset, y1 - y0)
        if abs(y1 - y0) < obstacles.STRAIGHT:
            left, gap = x0 + 4 if x1 > x0 else x0 - 4 - width, stroke / 2 + _FROM_A_LINE + 0.1
            yield from ((left, y0 - gap - height), (left, y0 + gap)) if abs(x1 - x0) > width else ()
            continue
        if abs(x1 - x0) >= obstacles.STRAIGHT:
            spots = [(x0, y0 + step), (x1, y1 - step)]
        elif abs(y1 - y0) > 6 * inset:
            spots = [(x0, y0 + step), (x0, y0 + 4 * step)]
        else:
            spots = [(x0, (y0 + y1) / 2)]
        for x, y in spots:
            yield from ((x + aside, y - height / 2), (x - aside - width, y - height / 2))


def _size_at(scale: float) -> int:
    """The labels' font size, or 0 from too far away for any."""
    least = least_size(scale)
    return next((size for size in _SIZES if size >= least), 0)


def _cells(low: float, high: float, extent: float) -> range:
    first, last = max(low - _REACH, -1), min(high + _REACH, extent)
    return range(math.floor(first / _CELL), math.floor(last / _CELL) + 1)


def _rectangles(labels: list[Label]) -> Floats:
    return np.array([label[:4] for label in labels], np.float64).reshape(-1, 4).T


def paint_labels(painter: QPainter, labels: Iterable[Label], paper: str) -> None:
    for label in labels:
        ink = faded(label.ink, 0.4) if label.is_dimmed else QColor(label.ink)
        if label.has_plate:
            draw_plate(painter, label.rect, ink, paper)
        painter.setPen(ink)
        draw_text(painter, label.rect, label.text, label.size, elide=Qt.TextElideMode.ElideNone)

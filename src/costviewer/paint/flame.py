"""Draws a flame chart, on screen and in exports."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from costviewer.paint.drawing import LEFT, draw_text, faded, ink_on, pen, text_width
from costviewer.present.flame import Cell
from costviewer.present.themes import Theme

ROW_HEIGHT = 38.0
# In pixels. What is narrower is left out, with all that is in it.
NARROWEST = 2.0
# Less of a name tells nothing.
_SHORTEST_CUT = 30.0
_LOWEST_ROW, _TWO_LINES, _NARROWEST_LABEL = 14.0, 30.0, 26.0


class Placing(NamedTuple):
    """Where the whole's left edge is, how wide the whole is, and where its rows lie."""

    left: float
    width: float
    top: float = 0
    row: float = ROW_HEIGHT

    def rect(self, cell: Cell) -> QRectF:
        left, top = self.left + cell.left * self.width, self.top + cell.depth * self.row
        return QRectF(left, top, cell.width * self.width, self.row)


def rows_of(cells: Sequence[Cell]) -> int:
    return max((cell.depth for cell in cells), default=0) + 1


def row_height(cells: Sequence[Cell], room: float) -> float:
    return max(min(room / rows_of(cells), ROW_HEIGHT), _LOWEST_ROW)


def paint_flame(
    painter: QPainter, cells: Sequence[Cell], placing: Placing, room: QRectF, theme: Theme
) -> None:
    for cell in cells:
        rect = placing.rect(cell).adjusted(0, 0, -1, -1)
        if not (seen := rect & room).isEmpty():
            left = rect.left()
            for colour, share in cell.bands:
                band = QRectF(left, rect.top(), rect.width() * share, rect.height()) & room
                fill = faded(QColor(*colour.tolist()), 0.22 if cell.is_dimmed else 1)
                painter.fillRect(band, fill)
                left += rect.width() * share
            if seen.width() >= _NARROWEST_LABEL:
                _label(painter, cell, seen, theme)
            painter.setPen(pen(faded(theme.line, 0.5), 0.6))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(seen)


def _label(painter: QPainter, cell: Cell, rect: QRectF, theme: Theme) -> None:
    fill = QColor(*cell.bands[0][0].tolist())
    painter.setPen(faded(theme.ink, 0.42) if cell.is_dimmed else ink_on(fill))
    line, is_named = rect.adjusted(4, 0, -3, 0), not cell.group.is_invented
    if rect.height() >= _TWO_LINES:
        line.setRect(line.left(), rect.center().y() - 15, line.width(), 16)
        figures = line.translated(0, 15)
    else:
        figures = line.adjusted(text_width(cell.title, 11, is_named) + 8, 0, 0, 0)
    # Like things differ in their numbers.
    keeps_end = cell.group.is_operation or (is_named and cell.brief.rstrip("_*")[-1:].isdigit())
    elide = Qt.TextElideMode.ElideLeft if keeps_end else Qt.TextElideMode.ElideRight
    fits = text_width(cell.title[-200:], 11, is_named) <= line.width()
    title = cell.title if fits else cell.brief.removesuffix("_*")
    if line.width() < min(text_width(title[-200:], 11, is_named), _SHORTEST_CUT):
        return
    draw_text(painter, line, title, 11, LEFT, is_named, elide)
    # A figure that is cut would be a wrong one.
    choices = cell.figures, cell.figures.partition(" · ")[0]
    if text := next((each for each in choices if text_width(each, 11) <= figures.width()), ""):
        draw_text(painter, figures, text, 11, LEFT)

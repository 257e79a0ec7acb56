"""Paints the cost bars of every table and tree."""

from PySide6.QtCore import QLocale, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from costviewer.gui.widgets import theme
from costviewer.paint.drawing import faded

Index = QModelIndex | QPersistentModelIndex
# From -1 to 1: how much of its cell an item's bar fills.
BAR = Qt.ItemDataRole.UserRole + 1


class BarDelegate(QStyledItemDelegate):
    def displayText(self, value: object, locale: QLocale | QLocale.Language) -> str:
        """With room between a number and the text in the next column."""
        return f" {value} "

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        # Under the text, unless the selection's fill would hide it there.
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        if is_selected:
            super().paint(painter, option, index)
        if share := index.data(BAR):
            cell = QRectF(option.rect).adjusted(2, 3, -2, -3)
            cell.setWidth(max(cell.width() * min(abs(share), 1), 1))
            colour = "#f07f2e" if share > 0 else theme.current().accent
            painter.fillRect(cell, faded(colour, 0.25 if is_selected else 0.42))
        if not is_selected:
            super().paint(painter, option, index)

"""Paints the cost bars of every table and tree."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from costviewer.gui import theme
from costviewer.gui.canvas.drawing import faded

Index = QModelIndex | QPersistentModelIndex
# From -1 to 1: how much of its cell an item's bar fills.
BAR = Qt.ItemDataRole.UserRole + 1


class BarDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if share := index.data(BAR):
            cell = QRectF(option.rect).adjusted(2, 3, -2, -3)
            cell.setWidth(max(cell.width() * min(abs(share), 1), 1))
            painter.fillRect(cell, faded("#f07f2e" if share > 0 else theme.current().accent, 0.38))

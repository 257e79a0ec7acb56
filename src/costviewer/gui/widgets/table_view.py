"""Shows a table, to sort, pick from and copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QAction, QColor, QContextMenuEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QMenu, QTableView

from costviewer.graph.arrays import Ints, ints
from costviewer.graph.text import printable
from costviewer.gui.widgets import literal_text, theme
from costviewer.gui.widgets.bars import BAR, BarDelegate, Index
from costviewer.present.spreadsheet import delimited
from costviewer.present.table import TableColumn
from costviewer.session.selection import Selected

_NO_PARENT = QModelIndex()
_NUMBER_WIDTH, _NARROWEST_NAME = 72, 140
_MOST_MARKED, _MOST_WRAPPED = 200, 100
_Role = Qt.ItemDataRole


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: Sequence[TableColumn] = ()
        self.given = self.rows = ints()

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.TextAlignmentRole:
            return _alignment(column)
        return {
            _Role.DisplayRole: f" {column.title} ",
            _Role.ToolTipRole: literal_text.tooltip(column.tip),
        }.get(_Role(role))

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        column, row = self.columns[index.column()], int(self.rows[index.row()])
        if role in (_Role.DisplayRole, _Role.ToolTipRole):
            text = column.text(row)
            if role == _Role.ToolTipRole:
                return literal_text.tooltip(text * (len(text) > 20))
            return printable(text[:1000])
        if role == _Role.TextAlignmentRole:
            return _alignment(column)
        if role == _Role.ForegroundRole and column.alarming and column.alarming(row):
            return QColor(theme.current().danger)
        return column.bar(row) if role == BAR and column.bar else None

    def arrange(self, section: int, order: Qt.SortOrder) -> None:
        self.rows = self.given
        if 0 <= section < len(self.columns):
            column, descending = self.columns[section], order == Qt.SortOrder.DescendingOrder
            if column.numbers is not None:
                keys: NDArray[Any] = column.numbers[self.given] * (-1 if descending else 1)
                self.rows = self.given[np.argsort(keys, kind="stable")]
            else:
                texts = {row: str(column.value(row)) for row in self.given.tolist()}
                self.rows = ints(sorted(texts, key=texts.__getitem__, reverse=descending))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self.arrange(column, order)
        self.endResetModel()


def _alignment(column: TableColumn) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignLeft if column.numbers is None else Qt.AlignmentFlag.AlignRight
    return side | Qt.AlignmentFlag.AlignVCenter


class TableView(QTableView):
    """Rows are known by the numbers that they were given, however they are sorted."""

    picked = Signal(object)
    export_wanted = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self._model, self._quiet = _Model(self), False
        self.row_actions: list[QAction] = []
        self.shows = Selected(0)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setItemDelegate(BarDelegate(self))
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.DescendingOrder)
        self.horizontalHeader().setSortIndicatorClearable(True)
        self.setSortingEnabled(True)

    @property
    def rows(self) -> Ints:
        return self._model.rows

    def cell(self, place: int, title: str) -> str:
        section = [column.title for column in self._model.columns].index(title)
        return str(self._model.index(place, section).data())

    def forget(self) -> None:
        """The titles stay, and with them the user's sorting and the widths."""
        emptied = [
            TableColumn(c.title, str, c.width, numbers=None if c.numbers is None else np.zeros(0))
            for c in self._model.columns
        ]
        self.show_rows(emptied, ints())

    def show_rows(self, columns: Sequence[TableColumn], rows: Ints) -> None:
        """In this order, until the user sorts them."""
        model = self._model
        header = self.horizontalHeader()
        scrolled = self.verticalScrollBar().value()
        same_columns = [column.title for column in columns] == [
            column.title for column in model.columns
        ]
        if not same_columns:
            header.setSortIndicator(-1, Qt.SortOrder.DescendingOrder)
        model.beginResetModel()
        model.columns, model.given = columns, rows
        model.arrange(header.sortIndicatorSection(), header.sortIndicatorOrder())
        model.endResetModel()
        self.verticalScrollBar().setValue(scrolled if same_columns else 0)
        for section, column in enumerate(columns if not same_columns else ()):
            titled = self.fontMetrics().horizontalAdvance(column.title) + 22
            self.setColumnWidth(section, max(column.width or _NUMBER_WIDTH, titled))
        if not same_columns:
            self._share_room()
        self._fit_rows()

    def _fit_rows(self) -> None:
        if self.wordWrap() and len(self.rows) <= _MOST_WRAPPED:
            self.resizeRowsToContents()

    def _share_room(self) -> None:
        """Among the columns of names, which stay readable even if the table then has to scroll."""
        columns = self._model.columns
        names = [at for at, each in enumerate(columns) if not each.width and each.numbers is None]
        taken = sum(self.columnWidth(at) for at in range(len(columns)) if at not in names)
        for section in names:
            share = (self.viewport().width() - taken) // len(names)
            self.setColumnWidth(section, max(share, _NARROWEST_NAME))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_room()
        self._fit_rows()

    def mark(self, rows: Ints) -> None:
        """Show a selection that was made elsewhere."""
        places = np.flatnonzero(np.isin(self.rows, rows))
        if np.array_equal(places, self._selected_places()):
            return
        selection, last = QItemSelection(), len(self._model.columns) - 1
        for place in places[:_MOST_MARKED].tolist():
            selection.select(self._model.index(place, 0), self._model.index(place, last))
        self._quiet = True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if len(places):
            first = self._model.index(int(places[0]), 0)
            self.selectionModel().setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
            self.scrollTo(first)
        self._quiet = False

    def _selected_places(self) -> Ints:
        selection = self.selectionModel().selection()
        runs = [
            np.arange(selection.at(i).top(), selection.at(i).bottom() + 1)
            for i in range(selection.count())
        ]
        return np.unique(np.concatenate([ints(), *runs]))

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._quiet and len(places := self._selected_places()):
            self.picked.emit(self.rows[places])

    def as_text(self, rows: Ints, delimiter: str) -> str:
        columns = self._model.columns
        cells = ([column.value(row) for column in columns] for row in rows.tolist())
        return delimited([column.title for column in columns], cells, delimiter)

    def copy(self) -> None:
        """The selected rows, or all of them."""
        places = self._selected_places()
        QGuiApplication.clipboard().setText(
            self.as_text(self.rows[places] if len(places) else self.rows, "\t")
        )

    def export(self) -> None:
        self.export_wanted.emit(self)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy", self.copy)
        menu.addAction("Select All", self.selectAll)
        menu.addAction("Export as CSV…", self.export)
        menu.addSeparator()
        menu.addActions(self.row_actions)
        menu.popup(event.globalPos())

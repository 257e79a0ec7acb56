"""Editors in place. One stays open, with the reason beside it, until its value is accepted."""

from collections.abc import Callable

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, QRect, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QWidget,
)

from costviewer.gui.widgets import dialogs, theme
from costviewer.gui.widgets.bars import Index
from costviewer.present.properties.rows import Row


def _line_of(editor: QObject) -> QLineEdit | None:
    line = editor.lineEdit() if isinstance(editor, QComboBox) else editor
    return line if isinstance(line, QLineEdit) else None


class EntryDelegate(QStyledItemDelegate):
    """Every value is typed as text, so 64-bit integers stay exact and unknown enum numbers stay."""

    def __init__(
        self, tree: QTreeWidget, row_at: Callable[[Index], Row], commit: Callable[[Row, str], bool]
    ) -> None:
        super().__init__(tree)
        self._tree, self._row_at, self._commit = tree, row_at, commit
        self._row: Row | None = None
        self._editor: QWidget | None = None

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        self._row = row = self._row_at(index)
        assert row.entry
        editor: QComboBox | QLineEdit = QLineEdit(parent, maxLength=2**30)
        if row.entry.choices:
            editor.deleteLater()
            editor = choice = QComboBox(
                parent, editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert
            )
            choice.addItems(list(row.entry.choices))
            choice.setCurrentIndex(choice.findText(row.entry.text))
            choice.setCompleter(dialogs.completer(row.entry.choices, choice))
            choice.view().setMinimumWidth(min(choice.view().sizeHintForColumn(0) + 24, 520))
            choice.activated.connect(lambda _: self._finish(choice))
        elif row.entry.completions:
            editor.setCompleter(dialogs.completer(row.entry.completions(), editor))
        line = _line_of(editor)
        assert line
        line.setText(row.entry.text)
        line.selectAll()
        # While completions are shown, Enter comes from their list, and passes by the filter.
        line.returnPressed.connect(
            lambda: QTimer.singleShot(0, editor, lambda: self._finish(editor))
        )
        editor.setAccessibleName(row.label)
        self._editor = editor
        return editor

    def _room(self, option: QStyleOptionViewItem, index: Index) -> QRect:
        """A value that does not fit its column also takes the room that its label leaves."""
        rect, metrics, label = QRect(option.rect), option.fontMetrics, index.sibling(index.row(), 0)
        label_end = (
            self._tree.visualRect(label).left() + metrics.horizontalAdvance(label.data()) + 14
        )
        wanted = metrics.horizontalAdvance(str(index.data())[:200]) + 10
        rect.setLeft(min(max(rect.right() - wanted, label_end), rect.left()))
        return rect

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        widened = QStyleOptionViewItem(option)
        widened.rect = self._room(option, index)
        super().paint(painter, widened, index)

    def updateEditorGeometry(
        self, editor: QWidget, option: QStyleOptionViewItem, index: Index
    ) -> None:
        editor.setGeometry(self._room(option, index).adjusted(0, -2, 18, 2))

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """The editor has the exact value already, and the cell only a rounded one."""

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        self._accepts(editor)

    def _accepts(self, editor: QWidget) -> bool:
        row, line = self._row, _line_of(editor)
        if not (row and row.entry and line) or line.text() == row.entry.text:
            return True
        # Forgotten first: the edit rebuilds the panel, which asks for the value again.
        self._row = None
        if self._commit(row, line.text()):
            return True
        self._row = row
        line.setStyleSheet(f"QLineEdit {{ border: 2px solid {theme.current().danger}; }}")
        return False

    def _finish(self, editor: QWidget) -> None:
        # A choice that is taken with Enter arrives twice.
        if self._row and self._accepts(editor):
            self._row = None
            self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)

    def finish_open_editor(self) -> bool:
        """False if its value is refused."""
        if self._row and self._editor:
            self._finish(self._editor)
        return self._row is None

    def abandon(self) -> None:
        self._row = None

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        is_press = event.type() == QEvent.Type.KeyPress
        key = event.key() if is_press and isinstance(event, QKeyEvent) else None
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and isinstance(editor, QWidget):
            self._finish(editor)
            return True
        return super().eventFilter(editor, event)

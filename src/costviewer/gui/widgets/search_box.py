"""The search of the current tab."""

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

from costviewer.gui.widgets import literal_text
from costviewer.present.notes import match_text
from costviewer.session.selection import Selected
from costviewer.session.tab import Tab
from costviewer.session.workspace import Workspace

_SEARCH_HELP = (
    "Every word must match. Put op:, device:, name: or id: before a word to say where.",
    "layer:conv1 and phase:backward find a layer's or a phase's operations.",
    "Enter selects the best match, then the next. Ctrl+Enter selects all.",
)


class SearchBox(QLineEdit):
    shows = Selected.NODES
    escaped = Signal()
    all_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(placeholderText="Search name, op, device or id", clearButtonEnabled=True)
        self._workspace, self.found = workspace, literal_text.label(faint=True)
        # A line edit would take these keys, though the user has just found a node to act on.
        self.passed_on: list[QKeySequence] = []
        self.found.setContentsMargins(0, 0, 6, 0)
        self.setAccessibleName("Search")
        self.setToolTip(literal_text.tooltip("Search", *_SEARCH_HELP))
        self.setMinimumWidth(120)
        self.setMaximumWidth(280)
        self.textChanged.connect(self._search)

    def _search(self, text: str) -> None:
        if tab := self._workspace.current:
            tab.query.search(text)

    def refresh(self, tab: Tab | None) -> None:
        self.setEnabled(bool(tab and not tab.file.kind.topology))
        self.found.setText(match_text(tab) if tab else "")
        if self.text() != (query := tab.query.text if tab else ""):
            with QSignalBlocker(self):
                self.setText(query)

    def start(self) -> None:
        self.setFocus()
        self.selectAll()

    def go_to_match(self, tab: Tab, step: int = 1) -> None:
        """The best match first, whatever was selected when the search was typed."""
        if (matches := tab.query.matches) is not None and len(matches):
            place = None if self.isModified() else tab.query.place_of(tab.selection.node)
            self.setModified(False)
            following = 0 if place is None else (place + step) % len(matches)
            tab.selection.select(matches[[following]], reveal=True)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            is_for_command = QKeySequence(event.keyCombination()) in self.passed_on
            return (is_for_command and not self.isModified()) or super().event(event)
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        tab, held = self._workspace.current, event.modifiers()
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
            self.escaped.emit()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or not tab:
            super().keyPressEvent(event)
        elif held & Qt.KeyboardModifier.ControlModifier:
            self.setModified(False)
            self.all_wanted.emit()
        else:
            self.go_to_match(tab, -1 if held & Qt.KeyboardModifier.ShiftModifier else 1)

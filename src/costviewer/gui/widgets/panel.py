"""What all panels share: they follow a tab, and while empty say what would fill them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedLayout, QTableView, QTreeView, QVBoxLayout, QWidget

from costviewer.gui.widgets import literal_text
from costviewer.session.events import Aspect
from costviewer.session.tab import Tab


class Panel(QWidget):
    title = ""
    watches = Aspect.GRAPH
    without_file = ""

    def __init__(self) -> None:
        super().__init__()
        self.tab: Tab | None = None
        self.notice = literal_text.label(self.without_file, wraps=True, faint=True)
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.notice.setMargin(12)
        self.notice.setMinimumHeight(1)
        content, self._stack = QWidget(), QStackedLayout(self)
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(2)
        self._stack.addWidget(self.notice)
        self._stack.addWidget(content)
        self._missed, self._in_sight = Aspect.ALL, True
        self.setAccessibleName(self.title)

    def fill(self, tab: Tab, aspects: Aspect) -> str | None:
        """Bring the content up to date, or return a sentence to show in its place."""
        raise NotImplementedError

    def tab_title(self, tab: Tab | None) -> str:
        """It is asked for even while the panel is out of sight."""
        return self.title

    def finish_typing(self) -> str:
        """Takes what is in an open editor. Returns the reason if that is refused."""
        return ""

    def forget(self) -> None:
        """Drop all that is held of a file."""

    def start_afresh(self) -> None:
        self.forget()
        self._changed(Aspect.ALL)

    def follow(self, tab: Tab | None) -> None:
        if self.tab:
            self.tab.changed.disconnect(self._changed)
        self.tab = tab
        if tab:
            tab.changed.connect(self._changed)
        self._changed(Aspect.ALL)

    def _changed(self, aspects: Aspect) -> None:
        self._missed |= aspects
        if self.isVisible() and self._in_sight:
            self.catch_up()

    def set_in_sight(self, in_sight: bool) -> None:
        """A dock behind another's tab still counts as visible, so its panel has to be told."""
        self._in_sight = in_sight
        self._changed(Aspect(0))

    def focus(self) -> None:
        if view := self.findChild(QTableView) or self.findChild(QTreeView):
            view.setFocus()

    def catch_up(self) -> None:
        aspects, self._missed = self._missed, Aspect(0)
        if aspects & self.watches:
            sentence = self.fill(self.tab, aspects) if self.tab else self.without_file
            self.notice.setText(sentence or "")
            self._stack.setCurrentIndex(0 if sentence else 1)

    @property
    def is_empty(self) -> bool:
        return self._stack.currentIndex() == 0

    def showEvent(self, event: QShowEvent) -> None:
        self._changed(Aspect(0))

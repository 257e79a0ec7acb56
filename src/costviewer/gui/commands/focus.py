"""Keeps a key from acting on a selection that the focused widget does not show."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from costviewer.session.selection import Selected
from costviewer.session.workspace import Workspace

# The commands that change what is selected without asking first.
_GUARDED = ("remove", "join", "cut", "duplicate")


class FocusGuard(QObject):
    """A widget says what it shows in its attribute `shows`. Any other gets these keys itself."""

    def __init__(
        self, window: QWidget, workspace: Workspace, actions: Mapping[str, QAction]
    ) -> None:
        super().__init__(window)
        self._workspace = workspace
        self._guarded = [keys for name in _GUARDED for keys in actions[name].shortcuts()]
        self._select_all = actions["select_all"].shortcuts()
        # With no focus anywhere, keys go to the window.
        window.installEventFilter(self)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow)

    def _follow(self, old: QWidget | None, new: QWidget | None) -> None:
        if old and old is not self.parent():
            old.removeEventFilter(self)
        if new:
            new.installEventFilter(self)

    def eventFilter(self, widget: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        tab, keys = self._workspace.current, QKeySequence(event.keyCombination())
        if not tab or widget is not (QApplication.focusWidget() or self.parent()):
            return False
        shows = getattr(widget, "shows", Selected(0))
        if (keys in self._guarded and tab.selection.kind not in shows) or (
            keys in self._select_all and Selected.NODES not in shows
        ):
            event.accept()
            return True
        return False

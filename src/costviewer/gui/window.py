"""The main window. It only assembles its parts."""

import traceback
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QByteArray, QSettings, QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow

from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.graph.text import printable
from costviewer.gui import dialogs, icons, theme
from costviewer.gui.disk_watch import DiskWatch
from costviewer.gui.docks import Docks
from costviewer.gui.keeper import Keeper
from costviewer.gui.menus import Menus
from costviewer.gui.opener import Opener, Request
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table
from costviewer.gui.saver import Saver
from costviewer.gui.status import Status
from costviewer.gui.tabs import Tabs, is_modified
from costviewer.gui.tasks import Tasks
from costviewer.gui.toolbar import Toolbar
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect, Prepared

_GEOMETRY, _DOCKS, _THEME = "window/geometry", "window/docks", "window/theme"
_FIRST_SIZE, _DECORATION = QSize(1440, 900), QSize(2, 28)


class Window(QMainWindow):
    tasks: Tasks
    opener: Opener
    saver: Saver
    keeper: Keeper
    docks: Docks
    menus: Menus
    tabs: Tabs
    toolbar: Toolbar

    def __init__(self, lent: OpenFile | None = None) -> None:
        """A `lent` file outlives the window, so closing loses none of its edits."""
        super().__init__()
        self.lent = lent
        self.viewer: Viewer | None = None
        self.theme_choice, self._is_reporting = str(QSettings().value(_THEME, "system")), False
        theme.apply(self.theme_choice)
        self.tasks = Tasks(self)
        self.opener, self.saver, self.keeper = Opener(self), Saver(self), Keeper(self)
        self.docks = Docks(self)
        self.menus = Menus(self)
        self.tabs, self.toolbar, self.status = Tabs(self), Toolbar(self), Status(self.tasks)
        self.disk_watch = DiskWatch(self)
        for table in self.findChildren(Table):
            table.open_paths = lambda: self.tabs.paths
        self.setCentralWidget(self.tabs)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.setWindowIcon(icons.app_icon())
        self.menus.paint_icons()
        self.toolbar.restyle()
        self._restore()
        self.tabs.switched.connect(self._switch)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._switch()
        if lent:
            self.tabs.add(lent, Prepared.of(lent.graph()))

    def _restore(self) -> None:
        geometry, docks = (QSettings().value(key) for key in (_GEOMETRY, _DOCKS))
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize((self.screen().availableSize() - _DECORATION).boundedTo(_FIRST_SIZE))
        self.docks.reset()
        if isinstance(docks, QByteArray):
            self.restoreState(docks)

    def _switch(self) -> None:
        self.status.message.clear()
        if self.viewer:
            self.viewer.changed.disconnect(self.refresh)
        self.viewer = self.tabs.page.viewer if self.tabs.viewers else None
        if self.viewer:
            self.viewer.changed.connect(self.refresh)
        self.docks.follow(self.viewer)
        self.refresh()

    def refresh(self, aspects: Aspect = Aspect.LOOK) -> None:
        viewer = self.viewer
        if aspects & Aspect.GRAPH:
            self.status.message.clear()
        self.setWindowTitle(
            f"{printable(viewer.file.name).replace('[*]', '[*][*]')}[*] — costviewer"
            if viewer
            else "costviewer[*]"
        )
        self.setWindowModified(bool(viewer and is_modified(viewer)))
        self.tabs.refresh()
        for part in (self.menus, self.toolbar, self.status, self.docks):
            part.refresh(viewer)
        self.keeper.keep_soon()

    def let_go(self, viewer: Viewer) -> None:
        """Of a file that was closed or replaced. A panel out of sight still holds its rows."""
        for panel in self.findChildren(Panel):
            if panel in self.docks.by_panel or panel.viewer is viewer:
                panel.start_afresh()
        self.tasks.collect_when_idle()

    def say(self, text: str) -> None:
        self.status.say(text)

    def attempt(self, title: str, act: Callable[[], object]) -> None:
        try:
            act()
        except Error as error:
            dialogs.tell(self, f"“{title}” is not possible.", error)
        self.menus.refresh(self.viewer)

    def copy(self, viewer: Viewer) -> None:
        """A table's rows, or else the names of the selected nodes."""
        if isinstance(focused := self.focusWidget(), Table):
            focused.copy()
        else:
            QGuiApplication.clipboard().setText(
                "\n".join(viewer.graph.names[node] for node in viewer.selection.nodes.tolist())
            )

    def set_theme(self, choice: str) -> None:
        self.theme_choice = choice
        QSettings().setValue(_THEME, choice)
        self._apply_theme()

    def _apply_theme(self) -> None:
        theme.apply(self.theme_choice)
        self.menus.paint_icons()
        self.toolbar.restyle()
        for viewer in self.tabs.viewers:
            viewer.changed.emit(Aspect.LOOK)

    def report_exception(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """Edits are all or nothing, so whatever went wrong, each file can still be saved."""
        traceback.print_exception(kind, error, trace)
        if not self._is_reporting:
            self._is_reporting = True
            self.keeper.keep()
            detail = f"{kind.__name__}: {error}\nYour files and edits are intact, and can be saved."
            dialogs.ask(
                self,
                "Something went wrong in costviewer.",
                detail,
                ["OK"],
                "".join(traceback.format_exception(error)),
            )
            self._is_reporting = False

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        for url in event.mimeData().urls():
            if url.isLocalFile():
                self.opener.open(Request(Path(url.toLocalFile())))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.tasks.is_waiting or not all(map(self.tabs.may_close, self.tabs.viewers)):
            event.ignore()
            return
        QSettings().setValue(_GEOMETRY, self.saveGeometry())
        QSettings().setValue(_DOCKS, self.saveState())
        for viewer in self.tabs.viewers:
            self.tabs.discard(viewer)
        self.hide()
        self.disk_watch.stop()
        self.keeper.discard_all()
        self.tasks.shut_down()

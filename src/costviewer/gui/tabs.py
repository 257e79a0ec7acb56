"""A tab for each open file, with the start page in their place while there is none."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar, QTabWidget

from costviewer.document.open_file import OpenFile
from costviewer.graph.text import shortened
from costviewer.gui import plain
from costviewer.gui.file_page import PAGES, FilePage
from costviewer.gui.start_page import StartPage
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Prepared

if TYPE_CHECKING:
    from costviewer.gui.window import Window


def is_modified(viewer: Viewer) -> bool:
    return any(file.modified for file in (viewer.file, *viewer.file.attached))


class Tabs(QStackedWidget):
    switched = Signal()

    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._window = window
        self.start_page = StartPage(window)
        self.bar = QTabWidget(documentMode=True, tabsClosable=True, movable=True)
        self.page_bar = QTabBar(documentMode=True, drawBase=False, expanding=False)
        for title in PAGES.values():
            self.page_bar.addTab(title)
        self.page_bar.setAccessibleName("View of the file")
        self.bar.tabBar().setAccessibleName("Open files")
        self.bar.setCornerWidget(self.page_bar, Qt.Corner.TopRightCorner)
        self.addWidget(self.start_page)
        self.addWidget(self.bar)
        self.bar.currentChanged.connect(self._current_changed)
        self.bar.tabCloseRequested.connect(lambda index: self.close_tab(self.viewers[index]))
        self.page_bar.currentChanged.connect(self._page_chosen)

    @property
    def _pages(self) -> list[FilePage]:
        return [
            page
            for index in range(self.bar.count())
            if isinstance(page := self.bar.widget(index), FilePage)
        ]

    @property
    def viewers(self) -> list[Viewer]:
        return [page.viewer for page in self._pages]

    @property
    def files(self) -> list[OpenFile]:
        return [file for viewer in self.viewers for file in (viewer.file, *viewer.file.attached)]

    @property
    def paths(self) -> list[Path]:
        """Of every file that is shown or compared with."""
        compared = (viewer.compared.path for viewer in self.viewers if viewer.compared)
        return list(filter(None, (*(file.storage.path for file in self.files), *compared)))

    @property
    def page(self) -> FilePage:
        return self._pages[self.bar.currentIndex()]

    def add(self, file: OpenFile, prepared: Prepared, turn: int | None = None) -> Viewer:
        """Tabs stand in the order in which they were asked for, however long each took to load."""
        viewer = Viewer(file, prepared, self._window.tasks)
        page = FilePage(self._window, viewer)
        page.turn = turn or time.monotonic_ns()
        place = next((i for i, other in enumerate(self._pages) if other.turn > page.turn), -1)
        self.bar.setCurrentIndex(self.bar.insertTab(place, page, ""))
        viewer.findings.refresh()
        page.focus()
        return viewer

    def raise_viewer(self, viewer: Viewer) -> None:
        self.bar.setCurrentIndex(self.viewers.index(viewer))

    def step(self, by: int) -> None:
        self.bar.setCurrentIndex((self.bar.currentIndex() + by) % self.bar.count())

    def may_close(self, viewer: Viewer) -> bool:
        self._window.docks.properties.finish_typing()
        return self._window.saver.may_close(
            f for f in (viewer.file, *viewer.file.attached) if f is not self._window.lent
        )

    def close_tab(self, viewer: Viewer) -> None:
        if self.may_close(viewer):
            self.discard(viewer)

    def discard(self, viewer: Viewer) -> None:
        page = self._pages[index := self.viewers.index(viewer)]
        self.bar.removeTab(index)
        viewer.close()
        page.deleteLater()
        self._window.let_go(viewer)

    def _current_changed(self) -> None:
        self.setCurrentWidget(self.bar if self.bar.count() else self.start_page)
        self.switched.emit()

    def _page_chosen(self, index: int) -> None:
        if self.bar.count() and self.page.viewer.page != list(PAGES)[index]:
            self.page.viewer.show_page(list(PAGES)[index])

    def refresh(self) -> None:
        for index, viewer in enumerate(self.viewers):
            self.bar.setTabText(
                index, plain.menu_text(shortened(viewer.file.name, 48)) + "*" * is_modified(viewer)
            )
            self.bar.setTabToolTip(
                index, plain.tooltip(str(viewer.file.storage.path or viewer.file.name))
            )
        if self.bar.count():
            viewer = self.page.viewer
            self.page_bar.setCurrentIndex(list(PAGES).index(viewer.page))
            self.page_bar.setVisible(not viewer.file.kind.topology)

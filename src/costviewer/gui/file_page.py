"""What one tab holds: the graph with its legend, the devices, and memory."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QHBoxLayout, QPushButton, QStackedWidget, QVBoxLayout, QWidget

from costviewer.errors import Error
from costviewer.graph.text import printable
from costviewer.gui import editing, plain, theme
from costviewer.gui.canvas.canvas import Canvas
from costviewer.gui.canvas.legend import LegendStrip, paint_legend
from costviewer.gui.canvas.viewport import Viewport
from costviewer.gui.devices.page import DevicesPage
from costviewer.gui.panels.panel import Panel
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect
from costviewer.layout.views import caption

if TYPE_CHECKING:
    from costviewer.gui.pictures import Sheet
    from costviewer.gui.window import Window

PAGES = {"graph": "Graph", "devices": "Devices", "memory": "Memory"}


class FilePage(QStackedWidget):
    def __init__(self, window: "Window", viewer: Viewer) -> None:
        super().__init__()
        self.viewer, self.canvas = viewer, Canvas(viewer)
        self.turn = 0
        self.others: dict[str, Panel] = {}
        self._legend, self._trail, self._trail_text = LegendStrip(), QWidget(), plain.label()
        viewer.setParent(self)
        back, row, graph = QPushButton("← Back"), QHBoxLayout(self._trail), QWidget()
        row.setContentsMargins(4, 2, 4, 2)
        row.addWidget(back)
        row.addWidget(self._trail_text, 1)
        self._trail_text.setMinimumWidth(1)
        column = QVBoxLayout(graph)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for widget in (self._trail, self.canvas, self._legend):
            column.addWidget(widget, widget is self.canvas)
        self.addWidget(graph)
        back.clicked.connect(viewer.leave)
        viewer.changed.connect(self._follow)
        self.canvas.pictured.connect(self._show_legend)
        self._show_menu = window.menus.show_context_menu
        self.canvas.menu_wanted.connect(self._show_menu)
        self.canvas.connected.connect(
            lambda *edge: window.attempt("Connect", partial(editing.connect, window, viewer, *edge))
        )
        self._show_legend()
        self._follow(Aspect.ALL)

    @property
    def _caption(self) -> str:
        viewer = self.viewer
        return (
            caption(viewer.scene, viewer.cost_metric, viewer.column(viewer.cost_metric))
            if viewer.is_current
            else ""
        )

    def _show_legend(self) -> None:
        if picture := self.canvas.picture:
            self._legend.show_legend(partial(paint_legend, picture=picture, caption=self._caption))

    def _follow(self, aspects: Aspect) -> None:
        viewer = self.viewer
        self._trail.setVisible(bool(viewer.trail))
        self._trail_text.setText(printable("  ›  ".join([viewer.file.name, *viewer.trail])))
        if viewer.page != "graph" and viewer.page not in self.others:
            self.others[viewer.page] = page = self._new_page(viewer.page)
            self.addWidget(page)
            page.follow(viewer)
        self.setCurrentIndex(
            self.indexOf(self.others[viewer.page]) if viewer.page != "graph" else 0
        )

    def _new_page(self, name: str) -> Panel:
        if name == "devices":
            page = DevicesPage()
            page.diagram.menu_wanted.connect(self._show_menu)
            return page
        # pyqtgraph is slow to import, and most runs never need it.
        from costviewer.gui.memory.page import MemoryPage

        return MemoryPage()

    @property
    def viewport(self) -> Viewport | None:
        """What zoom commands act on."""
        shown = self.currentWidget()
        return (
            shown.diagram
            if isinstance(shown, DevicesPage)
            else self.canvas
            if self.viewer.page == "graph"
            else None
        )

    def focus(self) -> None:
        (self.viewport or self.others[self.viewer.page]).setFocus()

    def sheet(self) -> "Sheet":
        """On white paper, whatever the theme."""
        from costviewer.gui import pictures

        page, analyses = self.viewer.page, self.viewer.findings.analyses
        if page == "graph" and self.canvas.picture:
            return pictures.graph_sheet(
                replace(self.canvas.picture, theme=theme.LIGHT),
                self.viewer.file.name,
                self._caption,
            )
        if not analyses:
            raise Error("the analysis is still running; try again in a moment")
        return (pictures.devices_sheet if page == "devices" else pictures.memory_sheet)(
            analyses, theme.LIGHT
        )

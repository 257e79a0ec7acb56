"""The panels, and where they start out."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QTabWidget, QWidget

from costviewer.gui.devices.page import Transfers
from costviewer.gui.panels.comparison import ComparisonPanel
from costviewer.gui.panels.critical_path import CriticalPathPanel
from costviewer.gui.panels.edits import HistoryPanel, UnsavedChanges
from costviewer.gui.panels.hotspots import Hotspots
from costviewer.gui.panels.live_tensors import LiveTensors
from costviewer.gui.panels.outline import Outline
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.problems import Problems
from costviewer.gui.panels.summary import Summary
from costviewer.gui.properties.panel import Properties
from costviewer.gui.viewer import Viewer

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_BOTTOM, _RIGHT = Qt.DockWidgetArea.BottomDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea


class Docks:
    def __init__(self, window: "Window") -> None:
        self._window, self._page = window, "graph"
        self.hotspots, self.critical_path, self.transfers = (
            Hotspots(),
            CriticalPathPanel(),
            Transfers(),
        )
        self.live_tensors, self.comparison, self.problems = (
            LiveTensors(),
            ComparisonPanel(),
            Problems(),
        )
        self.changes, self.properties = UnsavedChanges(), Properties()
        self.summary, self.outline, self.history = Summary(), Outline(), HistoryPanel()
        tables = [
            self.hotspots,
            self.critical_path,
            self.transfers,
            self.live_tensors,
            self.comparison,
            self.problems,
            self.changes,
        ]
        self._stacks: list[tuple[Qt.DockWidgetArea, list[Panel]]] = [
            (_BOTTOM, tables),
            (_RIGHT, [self.properties]),
            (_RIGHT, [self.summary, self.outline, self.history]),
        ]
        self.by_panel = {
            panel: self._dock(panel, len(panels) > 1)
            for _, panels in self._stacks
            for panel in panels
        }
        window.setCorner(Qt.Corner.BottomRightCorner, _RIGHT)
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDockOptions(
            window.DockOption.AllowTabbedDocks | window.DockOption.GroupedDragging
        )

    def _dock(self, panel: Panel, is_tabbed: bool) -> QDockWidget:
        dock = QDockWidget(panel.title, self._window)
        dock.setObjectName(type(panel).__name__)
        dock.setWidget(panel)
        if is_tabbed:
            # Its tab is title enough, and the graph needs the room.
            dock.setTitleBarWidget(QWidget())
        dock.visibilityChanged.connect(panel.set_in_sight)
        return dock

    def reset(self) -> None:
        window, firsts = self._window, []
        for area, panels in self._stacks:
            first, *others = docks = [self.by_panel[panel] for panel in panels]
            for dock in docks:
                dock.setFloating(False)
                window.addDockWidget(area, dock)
                dock.show()
            for dock in others:
                window.tabifyDockWidget(first, dock)
            first.raise_()
            firsts.append(first)
        window.resizeDocks(firsts, [172, 360, 340], Qt.Orientation.Vertical)
        window.resizeDocks(firsts[1:], [334, 334], Qt.Orientation.Horizontal)

    def bring_up(self, panel: Panel) -> None:
        self.by_panel[panel].show()
        self.by_panel[panel].raise_()
        panel.set_in_sight(True)

    def focus(self, panel: Panel) -> None:
        self.bring_up(panel)
        panel.focus()

    def follow(self, viewer: Viewer | None) -> None:
        for panel in self.by_panel:
            panel.follow(viewer)

    def refresh(self, viewer: Viewer | None) -> None:
        """Each view of the file has a table that goes with it."""
        page, count = (
            viewer.page if viewer else "graph",
            len(viewer.findings.problems or ()) if viewer else 0,
        )
        self.by_panel[self.problems].setWindowTitle(
            f"Problems ({count:,})" if count else "Problems"
        )
        if page != self._page:
            self._page = page
            table = {"devices": self.transfers, "memory": self.live_tensors}.get(page)
            if table or not (viewer and len(viewer.selection.nodes)):
                self.by_panel[table or self.hotspots].raise_()

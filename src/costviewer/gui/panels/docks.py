"""Every panel, and where it starts out. A new one is a module beside this one and a row here."""

from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from costviewer.gui.panels.comparison import ComparisonPanel
from costviewer.gui.panels.critical_path import CriticalPathPanel
from costviewer.gui.panels.history import HistoryPanel
from costviewer.gui.panels.hotspots import Hotspots
from costviewer.gui.panels.layers import LayersPanel
from costviewer.gui.panels.live_tensors import LiveTensors
from costviewer.gui.panels.outline import Outline
from costviewer.gui.panels.prediction import PredictionPanel
from costviewer.gui.panels.problems import Problems
from costviewer.gui.panels.properties.panel import Properties
from costviewer.gui.panels.summary import Summary
from costviewer.gui.panels.transfers import Transfers
from costviewer.gui.panels.unsaved_changes import UnsavedChanges
from costviewer.gui.widgets import theme
from costviewer.gui.widgets.panel import Panel
from costviewer.session.tab import Tab

SomePanel = TypeVar("SomePanel", bound=Panel)
_BOTTOM, _RIGHT = Qt.DockWidgetArea.BottomDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
# Each stack of tabs. Saved layouts know a panel by its class's name.
_TABLES = (
    LayersPanel,
    Hotspots,
    CriticalPathPanel,
    PredictionPanel,
    Transfers,
    LiveTensors,
    ComparisonPanel,
)
_STACKS: list[tuple[Qt.DockWidgetArea, list[type[Panel]]]] = [
    (_BOTTOM, [*_TABLES, Problems, UnsavedChanges]),
    (_RIGHT, [Properties]),
    (_RIGHT, [Summary, Outline, HistoryPanel]),
]


class Docks:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self.panels = {sort: sort() for _, stack in _STACKS for sort in stack}
        self.docks = {
            sort: self._dock(self.panels[sort], len(stack) > 1)
            for _, stack in _STACKS
            for sort in stack
        }
        window.setCorner(Qt.Corner.BottomRightCorner, _RIGHT)
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDockOptions(
            window.DockOption.AllowTabbedDocks | window.DockOption.GroupedDragging
        )

    def __getitem__(self, sort: type[SomePanel]) -> SomePanel:
        panel = self.panels[sort]
        assert isinstance(panel, sort)
        return panel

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
        for area, stack in _STACKS:
            first, *others = docks = [self.docks[sort] for sort in stack]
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

    def restyle(self) -> None:
        for dock in self.docks.values():
            theme.ink_icons(dock, "qt_dockwidget_floatbutton", "qt_dockwidget_closebutton")

    def bring_up(self, sort: type[SomePanel]) -> SomePanel:
        self.docks[sort].show()
        self.docks[sort].raise_()
        self[sort].set_in_sight(True)
        return self[sort]

    def follow(self, tab: Tab | None) -> None:
        for panel in self.panels.values():
            panel.follow(tab)

    def refresh(self, tab: Tab | None) -> None:
        for sort, panel in self.panels.items():
            self.docks[sort].setWindowTitle(panel.tab_title(tab))

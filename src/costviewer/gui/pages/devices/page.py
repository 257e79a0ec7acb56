"""The Devices page: the diagram and the matrix."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSplitter, QTabWidget, QVBoxLayout, QWidget

from costviewer.gui.pages.devices.diagram import Diagram
from costviewer.gui.pages.devices.machine_editor import MachineEditor
from costviewer.gui.pages.devices.matrix_widget import MatrixWidget
from costviewer.gui.pages.page import PageWidget
from costviewer.gui.widgets import theme
from costviewer.gui.widgets.legend_strip import LegendStrip
from costviewer.paint.matrix import Matrix
from costviewer.present.device_picture import DevicePicture
from costviewer.present.legends import device_legend
from costviewer.present.notes import ANALYSING
from costviewer.present.tables.traffic import transfers_with
from costviewer.session.events import Aspect
from costviewer.session.tab import Tab

HOW_TO_ADD = (
    "File ▸ Attach Devices… takes a device list, a TensorFlow log, “nvidia-smi topo -m” "
    "or “rocm-smi --showtopo”."
)
_HOW_TO_START = "Edit ▸ Add Device… adds one."
# Of the diagram, and of the matrix or the machine beside it.
_WIDTHS = [640, 330], [340, 630]


class DevicesPage(PageWidget):
    title = "Devices"
    watches = Aspect.RESULTS | Aspect.SELECTION | Aspect.LOOK

    def __init__(self, tab: Tab) -> None:
        super().__init__(tab)
        self.diagram, self.matrix, self.shown = Diagram(), MatrixWidget(), QComboBox()
        self.viewport, self._legend = self.diagram, LegendStrip()
        self.shown.addItems(["Link strength, from row to column", "Traffic, from row to column"])
        self.shown.setAccessibleName("What the matrix shows")
        side, splitter = QWidget(), QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.shown)
        column.addWidget(self.matrix, 1)
        splitter.addWidget(self.diagram)
        self.machine, self.sides = MachineEditor(tab), QTabWidget(documentMode=True)
        self.sides.addTab(side, "Matrix")
        self.sides.addTab(self.machine, "Machine")
        self.sides.setTabVisible(1, not tab.file.kind.topology)
        self.sides.currentChanged.connect(self._show_side)
        self.machine.command_wanted.connect(self.command_wanted)
        self._splitter = splitter
        splitter.addWidget(self.sides)
        splitter.setSizes(_WIDTHS[0])
        self.body.setSpacing(0)
        self.body.addWidget(splitter, 1)
        self.body.addWidget(self._legend)
        self.shown.currentIndexChanged.connect(self._show_matrix)
        self.diagram.menu_wanted.connect(self.menu_wanted)
        self.diagram.picked.connect(self._pick)
        self.matrix.picked.connect(self._pick)

    def _show_side(self, place: int) -> None:
        self._splitter.setSizes(_WIDTHS[place])
        self._changed(Aspect.RESULTS)

    def finish_typing(self) -> str:
        return self.machine.finish_typing()

    def forget(self) -> None:
        self.diagram.picture = self.matrix.matrix = None
        self._legend.show_legend(None)

    def fill(self, tab: Tab, aspects: Aspect) -> str | None:
        analyses, before = tab.results.analyses, self.diagram.picture
        if not analyses:
            return None if before else ANALYSING
        traffic = analyses.traffic
        predicted = tab.forecast.predicted
        if self.sides.currentWidget() is self.machine and aspects & ~Aspect.SELECTION:
            self.machine.show_machine(predicted, tab.forecast.reason)
        if not traffic.devices and predicted:
            self.sides.setCurrentWidget(self.machine)
            return None
        if not traffic.devices:
            how = _HOW_TO_START if tab.file.kind.topology else HOW_TO_ADD
            return f"This file names no devices. {how}"
        if not before or before.analyses is not analyses or before.theme is not theme.current():
            picture = DevicePicture(analyses, tab.results.device_scene, theme.current())
            self.diagram.show_picture(picture)
            if not before or bool(before.traffic.links) != bool(traffic.links):
                self.shown.setCurrentIndex(0 if traffic.links else 1)
            self._show_matrix()
        if self.diagram.picture and aspects & ~Aspect.SELECTION:
            self._legend.show_legend(device_legend(self.diagram.picture, tab.forecast.has_speeds))
        picked, nodes = traffic.places_of(tab.selection.devices), tab.selection.editable
        self.diagram.chosen = picked
        self.diagram.lit = set(np.unique(traffic.placement[nodes]).tolist())
        rows = [] if picked else transfers_with(analyses.traffic, tab.selection).tolist()
        involved = [traffic.transfers[row] for row in rows if row < len(traffic.transfers)]
        self.matrix.marked = (
            [(picked[0], picked[-1])] if picked else {(t.source, t.target) for t in involved}
        )
        if len(pairs := {frozenset(pair) for pair in self.matrix.marked}) == 1 and not picked:
            self.diagram.chosen = tuple(pairs.pop())
        self.diagram.update()
        self.matrix.update()
        return None

    def _show_matrix(self) -> None:
        before = self.matrix.matrix
        if self.diagram.picture:
            self.matrix.matrix = Matrix(
                self.diagram.picture, of_traffic=self.shown.currentIndex() == 1
            )
            if before and len(before.picture.traffic.devices) == len(
                self.diagram.picture.traffic.devices
            ):
                self.matrix.matrix.crop = before.crop
            self.matrix.update()

    def _pick(self, devices: tuple[int, ...]) -> None:
        if self.tab and (picture := self.diagram.picture):
            names = tuple(picture.traffic.devices[place].name for place in devices)
            self.tab.selection.select_devices(*names)

"""The Devices view: the diagram, the matrix and the transfers."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSplitter, QVBoxLayout, QWidget

from costviewer.graph.arrays import Ints, ints
from costviewer.graph.units import Unit
from costviewer.gui import theme
from costviewer.gui.canvas.legend import LegendStrip
from costviewer.gui.devices.diagram import Diagram
from costviewer.gui.devices.diagram_painter import paint_device_legend
from costviewer.gui.devices.matrix import Matrix, MatrixWidget
from costviewer.gui.devices.picture import DevicePicture
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, TableColumn, amounts
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect, Selection

HOW_TO_ADD = "File ▸ Attach Devices… takes a device list, a TensorFlow log or “nvidia-smi topo -m”."


class DevicesPage(Panel):
    title = "Devices"
    watches = Aspect.FINDINGS | Aspect.SELECTION | Aspect.LOOK

    def __init__(self) -> None:
        super().__init__()
        self.diagram, self.matrix, self.shown = Diagram(), MatrixWidget(), QComboBox()
        self._legend = LegendStrip()
        self.shown.addItems(["Link strength, from row to column", "Traffic, from row to column"])
        self.shown.setAccessibleName("What the matrix shows")
        side, splitter = QWidget(), QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.shown)
        column.addWidget(self.matrix, 1)
        splitter.addWidget(self.diagram)
        splitter.addWidget(side)
        splitter.setSizes([640, 330])
        self.body.setSpacing(0)
        self.body.addWidget(splitter, 1)
        self.body.addWidget(self._legend)
        self.shown.currentIndexChanged.connect(self._show_matrix)
        self.diagram.picked.connect(self._pick)
        self.matrix.picked.connect(self._pick)

    def forget(self) -> None:
        self.diagram.picture = self.matrix.matrix = None
        self._legend.show_legend(None)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        analyses, before = viewer.findings.analyses, self.diagram.picture
        if not analyses:
            return None if before else "Analysing…"
        traffic = analyses.traffic
        if not traffic.devices:
            return f"This file names no devices. {HOW_TO_ADD}"
        if not before or before.analyses is not analyses or before.theme is not theme.current():
            picture = DevicePicture(analyses, viewer.findings.device_scene, theme.current())
            self.diagram.show_picture(picture)
            self._legend.show_legend(
                lambda painter, rect: paint_device_legend(painter, rect, picture)
            )
            if not before or bool(before.traffic.links) != bool(traffic.links):
                self.shown.setCurrentIndex(0 if traffic.links else 1)
            self._show_matrix()
        picked, nodes = traffic.places_of(viewer.selection.devices), viewer.editable_nodes
        self.diagram.chosen, self.diagram.lit = (
            picked,
            set(np.unique(traffic.placement[nodes]).tolist()),
        )
        involved = (
            [traffic.transfers[row] for row in transfers_of(viewer).tolist()] if not picked else []
        )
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
        if self.viewer and (picture := self.diagram.picture):
            names = tuple(picture.traffic.devices[place].name for place in devices)
            self.viewer.select(Selection(ints(), devices=names))


def transfers_of(viewer: Viewer) -> Ints:
    """The transfers that the selected device, link or nodes have a part in."""
    if not (analyses := viewer.findings.analyses):
        return ints()
    picked = set(analyses.traffic.places_of(viewer.selection.devices))
    transfers, edges = analyses.traffic.transfers, analyses.graph.edges
    if picked:
        return ints(row for row, t in enumerate(transfers) if picked <= {t.source, t.target})
    crossing = ints(t.edge for t in transfers)
    ends = np.stack(
        [edges.source[crossing], edges.target[crossing], ints(t.producer for t in transfers)]
    )
    return np.flatnonzero(np.isin(ends, viewer.selection.nodes).any(axis=0))


class Transfers(Panel):
    title = "Transfers"
    watches = Aspect.FINDINGS | Aspect.SELECTION
    without_file = (
        "Open a graph that runs on several devices to list the tensors that cross between them."
    )

    def __init__(self) -> None:
        super().__init__()
        self.table = Table("Transfers")
        self.body.addWidget(self.table)
        self.table.picked.connect(self._pick)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        if not (analyses := viewer.findings.analyses):
            return "Analysing…"
        transfers, devices = analyses.traffic.transfers, analyses.traffic.devices
        if not transfers:
            return (
                self.without_file
                if viewer.file.kind.topology
                else "No tensor crosses between devices in this graph."
            )

        def link_type(row: int) -> str:
            link = transfers[row].link
            return link.type if link else "⚠ no link" if transfers[row].unlinked else ""

        if aspects & Aspect.FINDINGS:
            strengths = np.array([t.link.strength if t.link else None for t in transfers], float)
            order = "Rows start with the most bytes over the weakest link."
            columns = [
                amounts(
                    "Bytes",
                    np.array([t.size for t in transfers], float),
                    Unit.BYTES,
                    order,
                    with_bars=True,
                ),
                TableColumn("From", lambda row: str(devices[transfers[row].source].name), 84),
                TableColumn("To", lambda row: str(devices[transfers[row].target].name), 84),
                TableColumn("Link", link_type, 112, alarming=lambda row: transfers[row].unlinked),
                amounts(
                    "Strength",
                    strengths,
                    Unit.COUNT,
                    "A rank: higher is better. It is not a speed.",
                ),
                TableColumn("Tensor", lambda row: transfers[row].tensor),
            ]
            self.table.show_rows(columns, np.arange(len(transfers)))
        self.table.mark(transfers_of(viewer))
        return None

    def _pick(self, rows: Ints) -> None:
        if self.viewer and (analyses := self.viewer.findings.analyses):
            crossing = ints(analyses.traffic.transfers[row].edge for row in rows.tolist())
            self.viewer.select(np.unique(analyses.graph.edges.target[crossing]), reveal=True)

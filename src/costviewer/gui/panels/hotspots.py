"""The heat metric as a table: by node, scope, op or device."""

import numpy as np
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QPushButton, QSpinBox, QVBoxLayout

from costviewer.analysis.rollups import ROLLUPS, Rollup, labels_by, ranking, rollup
from costviewer.graph.arrays import Floats, Ints, ints
from costviewer.graph.devices import short_device
from costviewer.graph.model import Graph
from costviewer.graph.units import Unit
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, TableColumn, amounts, shares
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect


def node_columns(graph: Graph) -> list[TableColumn]:
    """The name, and the op and device where they tell nodes apart."""
    columns = [TableColumn("Node", graph.names.__getitem__)]
    if any(graph.ops.names):
        columns.append(TableColumn("Op", graph.ops.__getitem__, 150))
    if sum(map(bool, graph.devices.names)) > 1:
        columns.append(TableColumn("Device", lambda node: short_device(graph.devices[node]), 76))
    return columns


class Hotspots(Panel):
    title = "Hotspots"
    watches = Aspect.GRAPH | Aspect.LOOK | Aspect.SELECTION | Aspect.FINDINGS
    without_file = "Open a file to list its operations by cost."

    def __init__(self) -> None:
        super().__init__()
        self.table, self.by, self.levels = (
            Table("Hotspots"),
            QComboBox(),
            QSpinBox(minimum=1, maximum=20),
        )
        self.filter = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self._rollup: Rollup | None = None
        self._shown: tuple[object, ...] = ()
        self.levels.setPrefix("Depth ")
        for by in ROLLUPS:
            self.by.addItem(f"By {by}", by)
        export, side, row = QPushButton("Export CSV…"), QVBoxLayout(), QHBoxLayout()
        for widget, name in (
            (self.by, "Rows"),
            (self.levels, "Scope depth"),
            (self.filter, "Filter"),
            (export, "Export CSV"),
        ):
            widget.setAccessibleName(name)
            widget.setFixedWidth(112)
            side.addWidget(widget)
        side.insertStretch(3)
        side.setContentsMargins(4, 2, 2, 2)
        side.setSpacing(3)
        row.addLayout(side)
        row.addWidget(self.table)
        self.body.addLayout(row)
        export.clicked.connect(self.table.export)
        for signal in (
            self.by.currentIndexChanged,
            self.levels.valueChanged,
            self.filter.textChanged,
        ):
            signal.connect(self._options_changed)
        self.table.picked.connect(self._pick)

    def forget(self) -> None:
        self._rollup, self._shown = None, ()

    def _options_changed(self) -> None:
        self._changed(Aspect.LOOK)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        if viewer.file.kind.topology:
            return viewer.file.kind.no_costs
        by, graph, metric = self.by.currentData(), viewer.graph, viewer.metric
        source = viewer.findings.analyses if metric and not metric.additive else None
        state = (graph, metric, source, by, self.levels.value(), self.filter.text())
        if state != self._shown:
            self._shown = state
            self.levels.setVisible(by == "scope")
            self._list_nodes(viewer) if by == "node" else self._list_rollup(viewer, by)
        nodes = viewer.selection.nodes
        self.table.mark(self._rollup.keys[nodes] if self._rollup else nodes)
        return None

    def _cost_columns(self, viewer: Viewer, values: Floats) -> list[TableColumn]:
        metric, column = viewer.metric, viewer.column(viewer.metric)
        if not (metric and column):
            return []
        cost = amounts(metric.title, values, metric.unit, metric.meaning, with_bars=True)
        return [cost, shares(values, column.total)] if metric.additive else [cost]

    def _list_nodes(self, viewer: Viewer) -> None:
        graph, metric, column = viewer.graph, viewer.metric, viewer.column(viewer.metric)
        listed = graph.structure.operations
        if self.filter.text().strip():
            listed = listed & viewer.searcher.matches(graph, self.filter.text())
        nodes, self._rollup = np.flatnonzero(listed), None
        if metric and column:
            times = viewer.column(viewer.cost_metric)
            # Among equal slack, the costly ones are those worth speeding up.
            nodes = ranking(times, nodes) if times and not metric.additive else nodes
            nodes = ranking(column, nodes, metric.additive)
        columns = self._cost_columns(viewer, column.floats) if column else []
        if metric and not metric.additive and (times := viewer.column(viewer.cost_metric)):
            columns.append(amounts("Compute cost", times.floats, Unit.MICROSECONDS))
        self.table.show_rows(columns + node_columns(graph), nodes)

    def _list_rollup(self, viewer: Viewer, by: str) -> None:
        graph, metric, word = viewer.graph, viewer.metric, self.filter.text().strip().casefold()
        labels = labels_by(graph, by, self.levels.value())
        self._rollup = rolled = rollup(
            graph, viewer.column(metric), labels, not metric or metric.additive
        )
        names = [
            (short_device(name) if by == "device" else name) or f"(no {by} in this file)"
            for name in rolled.names
        ]
        columns = [
            *self._cost_columns(viewer, np.array(rolled.values, float)),
            amounts("Nodes", np.array(rolled.counts, float), Unit.COUNT),
            TableColumn(by.capitalize(), names.__getitem__),
        ]
        self.table.show_rows(
            columns, ints(row for row, name in enumerate(names) if word in name.casefold())
        )

    def _pick(self, rows: Ints) -> None:
        if self.viewer:
            nodes = np.flatnonzero(np.isin(self._rollup.keys, rows)) if self._rollup else rows
            self.viewer.select(nodes, reveal=True)

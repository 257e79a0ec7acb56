"""What fills a device's memory at one step: its peak, or the step that was clicked."""

from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QComboBox, QHBoxLayout

from costviewer.analysis.memory import DeviceMemory, Memory
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.devices import short_device
from costviewer.graph.model import Graph
from costviewer.graph.text import printable
from costviewer.graph.units import Unit, counted, readable
from costviewer.gui import plain
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, TableColumn, amounts, shares
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect

NO_SIZES = (
    "This file gives no tensor sizes. A cost graph or a run does; attach one to a plain graph."
)


class _Held(NamedTuple):
    name: str
    size: float
    layout: str
    producers: list[int]


def _held(graph: Graph, memory: Memory, device: DeviceMemory, step: int, depth: int) -> list[_Held]:
    """Largest first. With a `depth`, tensors are summed by so many levels of their scope."""
    node = int(device.nodes[step])
    rows = [
        _Held(
            f"{graph.names[producer]}:{port}",
            size,
            graph.outputs.at(producer, port).layout,
            [producer],
        )
        for producer, port, size in memory.alive(node)
    ]
    if depth:
        scopes: dict[str, list[_Held]] = {}
        for row in rows:
            scopes.setdefault("/".join(row.name.split("/")[:depth]), []).append(row)
        rows = [
            _Held(
                scope,
                sum(row.size for row in inside),
                counted(len(inside), "tensor"),
                [row.producers[0] for row in inside],
            )
            for scope, inside in scopes.items()
        ]
    rows += [
        _Held(
            f"Temporary memory, while {graph.names[node]} runs", device.temporary[step], "", [node]
        ),
        _Held("Variables and persistent memory", device.persistent, "", []),
    ]
    return sorted((row for row in rows if row.size), key=lambda row: -row.size)


class LiveTensors(Panel):
    title = "Live Tensors"
    watches = Aspect.GRAPH | Aspect.FINDINGS | Aspect.PAGE
    without_file = "Open a file with sizes to list the tensors that fill memory at its peak."

    def __init__(self) -> None:
        super().__init__()
        self.headline, self.table, self.by = plain.label(), Table("Live tensors"), QComboBox()
        self._rows: list[_Held] = []
        self.headline.setMargin(3)
        self.headline.setMinimumWidth(1)
        self.by.addItems(["By tensor", *(f"By scope, depth {depth}" for depth in range(1, 5))])
        self.by.setAccessibleName("Rows")
        top = QHBoxLayout()
        top.addWidget(self.by)
        top.addWidget(self.headline, 1)
        self.body.addLayout(top)
        self.body.addWidget(self.table)
        self.by.currentIndexChanged.connect(lambda: self._changed(Aspect.PAGE))
        self.table.picked.connect(self._pick)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        if not (analyses := viewer.findings.analyses):
            return "Analysing…"
        if not (memory := analyses.memory):
            return NO_SIZES
        graph, fullest = analyses.graph, max(memory.devices, key=lambda device: device.peak)
        node = fullest.peak_node if viewer.moment is None else viewer.moment
        device = next((each for each in memory.devices if node in each.nodes), fullest)
        step = int((device.nodes == node).argmax())
        when = "At the peak" if node == device.peak_node else f"At step {step + 1:,}"
        where = f" of {short_device(device.device)}" if device.device else ""
        total = readable(device.total[step], Unit.BYTES)
        self.headline.setText(printable(f"{when}{where}: {total}, while {graph.names[node]} runs."))
        self._rows = rows = _held(graph, memory, device, step, self.by.currentIndex())
        sizes = np.array([row.size for row in rows], float)
        columns = [
            amounts(
                "Size",
                sizes,
                Unit.BYTES,
                "An alias counts once, at its buffer's first owner.",
                True,
            ),
            shares(sizes, float(device.total[step])),
            TableColumn("Tensor", lambda row: rows[row].name),
            TableColumn("Type and shape", lambda row: rows[row].layout, 200),
        ]
        self.table.show_rows(columns, np.arange(len(rows)))
        return None

    def _pick(self, rows: Ints) -> None:
        producers = ints(node for row in rows.tolist() for node in self._rows[row].producers)
        if self.viewer and len(producers):
            self.viewer.select(np.unique(producers), reveal=True)

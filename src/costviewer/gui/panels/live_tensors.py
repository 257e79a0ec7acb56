"""What fills a device's memory at one step: its peak, or the step that was clicked."""

import numpy as np

from costviewer.graph.arrays import Ints, ints
from costviewer.graph.devices import short_device
from costviewer.graph.text import printable
from costviewer.graph.units import Unit, counted, readable
from costviewer.gui import plain
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, TableColumn, amounts, shares
from costviewer.gui.viewer import Aspect, Viewer

NO_SIZES = (
    "This file gives no tensor sizes. A cost graph or a run does; attach one to a plain graph."
)


class LiveTensors(Panel):
    title = "Live Tensors"
    watches = Aspect.FINDINGS | Aspect.PAGE
    without_file = "Open a file with sizes to list the tensors that fill memory at its peak."

    def __init__(self) -> None:
        super().__init__()
        self.headline, self.table = plain.label(wraps=True), Table("Live tensors")
        self._producers = ints()
        self.headline.setMargin(3)
        self.body.addWidget(self.headline)
        self.body.addWidget(self.table)
        self.table.picked.connect(self._pick)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        if not (insights := viewer.findings.insights):
            return "Analysing…"
        if not (memory := insights.memory):
            return NO_SIZES
        graph, fullest = insights.graph, max(memory.devices, key=lambda device: device.peak)
        node = fullest.peak_node if viewer.moment is None else viewer.moment
        device = next((each for each in memory.devices if node in each.nodes), fullest)
        alive, step = memory.alive(node), int((device.nodes == node).argmax())
        parts = {
            counted(len(alive), "tensor"): device.tensors[step],
            "temporary": device.temporary[step],
            "persistent": device.persistent,
        }
        when = "At the peak" if node == device.peak_node else f"At step {step + 1:,}"
        where = f" of {short_device(device.device)}" if device.device else ""
        held = ", ".join(
            f"{what} {readable(size, Unit.BYTES)}" for what, size in parts.items() if size
        )
        self.headline.setText(printable(f"{when}{where}, while {graph.names[node]} runs: {held}."))
        self._producers, sizes = (
            ints(entry[0] for entry in alive),
            np.array([entry[2] for entry in alive], float),
        )
        columns = [
            amounts(
                "Size",
                sizes,
                Unit.BYTES,
                "Aliases are counted once, at the buffer's first owner.",
                with_bars=True,
            ),
            shares(sizes, float(device.total[step])),
            TableColumn("Tensor", lambda row: f"{graph.names[alive[row][0]]}:{alive[row][1]}"),
            TableColumn(
                "Type and shape", lambda row: graph.outputs.at(*alive[row][:2]).layout, 200
            ),
        ]
        self.table.show_rows(columns, np.arange(len(alive)))
        return None

    def _pick(self, rows: Ints) -> None:
        if self.viewer:
            self.viewer.select(np.unique(self._producers[rows]), reveal=True)

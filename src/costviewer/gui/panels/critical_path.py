"""The critical path, in order."""

import numpy as np

from costviewer.analysis.analyses import Analyses
from costviewer.graph.arrays import Ints
from costviewer.graph.metrics import TIME
from costviewer.graph.units import Unit, counted, percent, readable
from costviewer.gui import plain
from costviewer.gui.panels.hotspots import node_columns
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, amounts
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect


class CriticalPathPanel(Panel):
    title = "Critical Path"
    watches = Aspect.FINDINGS | Aspect.SELECTION
    without_file = "Open a file with times to list the chain of operations that bounds its step."

    def __init__(self) -> None:
        super().__init__()
        self.headline, self.table = plain.label(wraps=True), Table("Critical path")
        self._shown: Analyses | None = None
        self.headline.setMargin(3)
        self.body.addWidget(self.headline)
        self.body.addWidget(self.table)
        self.table.picked.connect(self._pick)

    def forget(self) -> None:
        self._shown = None

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        analyses = viewer.findings.analyses
        if not analyses:
            return "Analysing…"
        path, times = analyses.critical_path, analyses.graph.column(TIME.key)
        if not (path and times):
            return viewer.file.kind.no_costs
        if analyses is not self._shown:
            self._shown = analyses
            share = f", {percent(path.length / times.total)} of the total" if times.total else ""
            self.headline.setText(
                f"{readable(path.length, TIME.unit)} in {counted(len(path.nodes), 'operation')}"
                f"{share}. Only these are worth speeding up, given enough cores."
            )
            step, finish = np.zeros(len(times.values)), np.zeros(len(times.values))
            step[path.nodes], finish[path.nodes] = (
                np.arange(len(path.nodes)) + 1,
                np.cumsum(times.floats[path.nodes]),
            )
            columns = [
                amounts("Step", step, Unit.COUNT),
                amounts(TIME.title, times.floats, TIME.unit, with_bars=True),
                amounts("Ends at", finish, TIME.unit, "The time along the path so far."),
            ]
            self.table.show_rows(columns + node_columns(analyses.graph), path.nodes)
        self.table.mark(viewer.selection.nodes)
        return None

    def _pick(self, nodes: Ints) -> None:
        if self.viewer:
            self.viewer.select(nodes, reveal=True)

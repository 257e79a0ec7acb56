"""The largest changes against another file."""

import numpy as np

from costviewer.analysis.comparison import Comparison
from costviewer.graph.arrays import Ints
from costviewer.graph.units import readable, relative_change, signed
from costviewer.gui import plain
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, TableColumn, amounts
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect


class ComparisonPanel(Panel):
    title = "Comparison"
    watches = Aspect.GRAPH | Aspect.LOOK | Aspect.SELECTION
    without_file = "Analyze ▸ Compare with File… lists the largest changes against another run."

    def __init__(self) -> None:
        super().__init__()
        self.headline, self.table = plain.label(wraps=True), Table("Largest changes")
        self.headline.setMargin(3)
        self.body.addWidget(self.headline)
        self.body.addWidget(self.table)
        self.table.picked.connect(self._pick)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        if not (viewer.compared and viewer.comparison):
            return self.without_file
        if aspects & (Aspect.GRAPH | Aspect.LOOK):
            self._list(viewer, viewer.compared[0], viewer.comparison)
        self.table.mark(viewer.selection.nodes)
        return None

    def _list(self, viewer: Viewer, old_name: str, comparison: Comparison) -> None:
        metric, changes = viewer.cost_metric, viewer.changes
        marks = dict.fromkeys(comparison.added.tolist(), "added") | dict.fromkeys(
            comparison.removed.tolist(), "removed"
        )
        rows = np.concatenate([comparison.added, comparison.removed])
        columns, totals = [], ""
        if metric and changes:
            largest, old, new = changes.largest(), changes.old.total, changes.new.total
            rows = np.concatenate([largest, np.setdiff1d(rows, largest)])
            both = f"{readable(old, metric.unit)} → {readable(new, metric.unit)}"
            totals = f"{metric.title} {both} ({relative_change(old, new)}). "
            columns = [
                amounts(
                    "Change", changes.change.floats, metric.unit, "New minus old.", True, signed
                ),
                amounts("Old", changes.old.floats, metric.unit),
                amounts("New", changes.new.floats, metric.unit),
            ]
        counts = f"{len(comparison.added):,} added, {len(comparison.removed):,} removed. "
        self.headline.setText(
            f"From {old_name} to {viewer.file.name}: {totals}{counts}{comparison.note or ''}"
        )
        columns += [
            TableColumn("Node", comparison.names.__getitem__),
            TableColumn("Status", lambda node: marks.get(node, ""), 76),
        ]
        self.table.show_rows(columns, rows)

    def _pick(self, nodes: Ints) -> None:
        if self.viewer:
            self.viewer.select(nodes, reveal=True)

"""The largest changes against another graph."""

import numpy as np

from costviewer.analysis.comparison import Changes, Comparison
from costviewer.graph.arrays import ints
from costviewer.graph.metrics import Metric
from costviewer.graph.units import readable, relative_change, signed
from costviewer.present.table import Table, TableColumn, amounts


def changes_table(
    comparison: Comparison, metric: Metric | None, changes: Changes | None, brief: bool = False
) -> Table:
    added, removed = comparison.added, comparison.removed
    rows, columns, totals = ints(), list[TableColumn](), ""
    if metric and changes:
        rows, old, new, unit = changes.largest(), changes.old.total, changes.new.total, metric.unit
        both = f"{readable(old, unit)} → {readable(new, unit)}"
        totals = f"{metric.title} {both} ({relative_change(old, new)}). "
        columns = [
            amounts("Change", changes.change, unit, "New minus old.", True, signed),
            amounts("Old", changes.old, unit),
            amounts("New", changes.new, unit),
        ]
    columns.append(TableColumn("Node", comparison.names.__getitem__))
    if not brief:
        marks = dict.fromkeys(added.tolist(), "added") | dict.fromkeys(removed.tolist(), "removed")
        columns.append(TableColumn("Status", lambda node: marks.get(node, ""), 76))
        rows = np.concatenate([rows, np.setdiff1d(np.concatenate([added, removed]), rows)])
    counts = f"{len(added):,} added, {len(removed):,} removed. "
    return Table(columns, rows, f"{totals}{counts}{comparison.note or ''}")

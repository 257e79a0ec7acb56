"""The largest changes against another file."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox

from costviewer.analysis.analyses import Analyses
from costviewer.analysis.row_comparison import COMPARED_BY, compared_by
from costviewer.graph.metrics import TIME
from costviewer.gui.widgets.table_panel import TablePanel
from costviewer.present.table import Table
from costviewer.present.tables.comparison import (
    changes_table,
    on_fields,
    other_changes_table,
    row_changes_table,
)
from costviewer.session.tab import Tab


class ComparisonPanel(TablePanel):
    title = "Comparison"
    without_file = "Analyze ▸ Compare with File… lists the largest changes against another run."

    def __init__(self) -> None:
        super().__init__()
        self.by = QComboBox()
        for by in COMPARED_BY:
            self.by.addItem(f"By {by}", by)
        self.by.addItem("Other changes", None)
        self.by.currentIndexChanged.connect(self.refill)
        self.add_controls({"Rows": self.by})

    def inputs(self, tab: Tab) -> tuple[object, ...]:
        return tab.shown.comparison, tab.heat.cost_metric, self.by.currentData()

    def listing(self, tab: Tab) -> Table | str:
        baseline, comparison, metric = (
            tab.shown.baseline,
            tab.shown.comparison,
            tab.heat.cost_metric,
        )
        if not (baseline and comparison):
            return self.without_file
        fields = tab.shown.changed_fields()
        if (by := self.by.currentData()) == "node":
            changes = tab.heat.changes and comparison.with_noise(tab.heat.changes, metric)
            table = changes_table(comparison, metric, changes, tab.shown.changed)
        elif by is None:
            table = other_changes_table(comparison, tab.shown.changed, fields)
        else:
            old, new, metric = Analyses(comparison.old), Analyses(comparison.new), metric or TIME
            compared = compared_by(by, old, new, metric)
            table = row_changes_table(compared, metric, by, tab.shown.changed)
        headline = f"From {baseline.name} to {tab.file.name}: {on_fields(fields)}{table.headline}"
        return replace(table, headline=headline)

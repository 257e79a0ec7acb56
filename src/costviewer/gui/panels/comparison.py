"""The largest changes against another file."""

from dataclasses import replace

from costviewer.gui.widgets.table_panel import TablePanel
from costviewer.present.table import Table
from costviewer.present.tables.comparison import changes_table
from costviewer.session.tab import Tab


class ComparisonPanel(TablePanel):
    title = "Comparison"
    without_file = "Analyze ▸ Compare with File… lists the largest changes against another run."

    def inputs(self, tab: Tab) -> tuple[object, ...]:
        return tab.shown.comparison, tab.heat.cost_metric

    def listing(self, tab: Tab) -> Table | str:
        baseline, comparison = tab.shown.baseline, tab.shown.comparison
        if not (baseline and comparison):
            return self.without_file
        table = changes_table(comparison, tab.heat.cost_metric, tab.heat.changes)
        return replace(table, headline=f"From {baseline.name} to {tab.file.name}: {table.headline}")

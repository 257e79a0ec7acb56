"""The tensors that cross between devices."""

from costviewer.graph.arrays import Ints
from costviewer.gui.widgets.table_panel import TablePanel
from costviewer.present.notes import ANALYSING
from costviewer.present.table import Table
from costviewer.present.tables.traffic import listed_transfers, transfers_table, transfers_with
from costviewer.session.tab import Tab


class Transfers(TablePanel):
    title = "Transfers"
    without_file = (
        "Open a graph that runs on several devices to list the tensors that cross between them."
    )

    def listing(self, tab: Tab) -> Table | str:
        if not (analyses := tab.results.analyses):
            return ANALYSING
        if tab.file.kind.topology:
            return self.without_file
        if not (transfers := listed_transfers(analyses.traffic)):
            return "No tensor crosses between devices in this graph."
        return transfers_table(analyses.traffic, transfers)

    def marked(self, tab: Tab, table: Table) -> Ints | None:
        analyses = tab.results.analyses
        return transfers_with(analyses.traffic, tab.selection) if analyses else None

"""What is wrong with the file, as it is edited."""

from costviewer.graph.arrays import Ints
from costviewer.gui.widgets.table_panel import TablePanel
from costviewer.present.table import Table
from costviewer.present.tables.problems import problems_table
from costviewer.session.tab import Tab


class Problems(TablePanel):
    title = "Problems"
    without_file = "Open a file to see what is wrong with it, such as inputs that name no node."

    def tab_title(self, tab: Tab | None) -> str:
        problems = tab and tab.results.problems
        return f"{self.title} ({len(problems):,})" if problems else self.title

    def inputs(self, tab: Tab) -> tuple[object, ...]:
        return (tab.results.problems,)

    def listing(self, tab: Tab) -> Table | str:
        if (problems := tab.results.problems) is None:
            return "Checking…"
        if not problems:
            return "No problems. Dangling inputs, duplicates and stray cycles would be listed here."
        return problems_table([problem for _, problem in problems])

    def marked(self, tab: Tab, table: Table) -> None:
        """A node may have several problems, so the selection stays as it was picked."""

    def pick(self, tab: Tab, table: Table, rows: Ints) -> None:
        assert tab.results.problems
        tab.go_to_problem(*tab.results.problems[int(rows[0])])

"""What is wrong with the file, as it is edited."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.graph.arrays import Ints
from costviewer.graph.problems import Problem
from costviewer.gui.widgets import dialogs
from costviewer.gui.widgets.table_panel import TablePanel
from costviewer.present.table import Table
from costviewer.present.tables.problems import problems_table
from costviewer.session import edits
from costviewer.session.tab import Tab


class Problems(TablePanel):
    title = "Problems"
    without_file = "Open a file to see what is wrong with it, such as inputs that name no node."

    def __init__(self) -> None:
        super().__init__()
        self.table.setWordWrap(True)
        self.fix = QPushButton("Fix")
        self.fix.setAccessibleName("Fix")
        self.fix.setToolTip("Do what the Fix column says for the selected problem.")
        self.middle.addWidget(self.fix, 0, Qt.AlignmentFlag.AlignTop)
        self.fix.clicked.connect(self._mend)
        self._chosen: tuple[OpenFile, Problem] | None = None

    def tab_title(self, tab: Tab | None) -> str:
        problems = tab and tab.results.problems
        return f"{self.title} ({len(problems):,})" if problems else self.title

    def inputs(self, tab: Tab) -> tuple[object, ...]:
        """Equal problems may have other fixes."""
        return (tab.results.problems, id(tab.results.problems), tab.file.topology)

    def listing(self, tab: Tab) -> Table | str:
        self._choose(None)
        if (problems := tab.results.problems) is None:
            return "Checking…"
        if not problems:
            unchecked = " Whether its devices exist is checked once a device list is attached."
            return "No problems were found." + unchecked * (not tab.file.topology)
        self.fix.setVisible(any(problem.fix for _, problem in problems))
        self._choose(problems[0] if len(problems) == 1 else None)
        return problems_table([problem for _, problem in problems])

    def marked(self, tab: Tab, table: Table) -> None:
        """A node may have several problems, so the selection stays as it was picked."""

    def pick(self, tab: Tab, table: Table, rows: Ints) -> None:
        assert tab.results.problems
        self._choose(chosen := tab.results.problems[int(rows[0])])
        tab.go_to_problem(*chosen)

    def forget(self) -> None:
        super().forget()
        self._choose(None)

    def _choose(self, chosen: tuple[OpenFile, Problem] | None) -> None:
        self._chosen = chosen
        self.fix.setEnabled(bool(chosen and chosen[1].fix))

    def _mend(self) -> None:
        try:
            if self.tab and self._chosen:
                edits.mend(self.tab, *self._chosen)
        except Error as error:
            dialogs.tell(self, "It can't be fixed.", error)

"""A panel that shows one table, and shares the selection with it."""

from collections.abc import Mapping

from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from costviewer.graph.arrays import Ints
from costviewer.graph.text import printable
from costviewer.gui.widgets import literal_text
from costviewer.gui.widgets.panel import Panel
from costviewer.gui.widgets.table_view import TableView
from costviewer.present.table import Table
from costviewer.session.events import Aspect
from costviewer.session.selection import Selected
from costviewer.session.tab import Tab


class TablePanel(Panel):
    watches = Aspect.ALL
    # Whether its rows are nodes, so that their menu and Delete act on those.
    lists_nodes = False

    def __init__(self) -> None:
        super().__init__()
        self.headline, self.table = literal_text.label(wraps=True), TableView(self.title)
        self._inputs: object = None
        self.listed: Table | str = ""
        self.headline.setMargin(3)
        if self.lists_nodes:
            self.table.shows = Selected.NODES
        # For controls before the headline, and before the table.
        self.top, self.middle = QHBoxLayout(), QHBoxLayout()
        for row, widget in ((self.top, self.headline), (self.middle, self.table)):
            row.addWidget(widget, 1)
            self.body.addLayout(row)
        self.table.picked.connect(self._picked)

    def add_controls(self, controls: Mapping[str, QWidget]) -> None:
        """By their names, in a column before the table, with a button for its export."""
        side, export = QVBoxLayout(), QPushButton("Export CSV…")
        for name, widget in {**controls, "Export CSV": export}.items():
            widget.setAccessibleName(name)
            widget.setFixedWidth(max(112, *(each.sizeHint().width() for each in controls.values())))
            side.addWidget(widget)
        side.insertStretch(len(controls))
        side.setContentsMargins(4, 2, 2, 2)
        side.setSpacing(3)
        self.middle.insertLayout(0, side)
        export.clicked.connect(self.table.export)

    def inputs(self, tab: Tab) -> tuple[object, ...]:
        """All that `listing` depends on. It is called again only when one of these differs."""
        return (tab.results.analyses,)

    def listing(self, tab: Tab) -> Table | str:
        """Or a sentence to show in its place."""
        raise NotImplementedError

    def marked(self, tab: Tab, table: Table) -> Ints | None:
        """The rows to select. None leaves them as they are."""
        return table.rows_of(tab.selection.nodes)

    def pick(self, tab: Tab, table: Table, rows: Ints) -> None:
        if len(nodes := table.nodes_of(rows)):
            tab.selection.select(nodes, reveal=True)

    def fill(self, tab: Tab, aspects: Aspect) -> str | None:
        if (inputs := (tab, self.inputs(tab))) != self._inputs:
            self._inputs, self.listed = inputs, self.listing(tab)
            if isinstance(self.listed, Table):
                self.headline.setText(printable(self.listed.headline))
                self.headline.setVisible(bool(self.listed.headline))
                self.table.show_rows(self.listed.columns, self.listed.rows)
        if isinstance(self.listed, str):
            return self.listed
        if (rows := self.marked(tab, self.listed)) is not None:
            self.table.mark(rows)
        return None

    def refill(self) -> None:
        self._changed(Aspect.ALL)

    def forget(self) -> None:
        self._inputs, self.listed = None, ""
        self.table.forget()

    def _picked(self, rows: Ints) -> None:
        if self.tab and isinstance(self.listed, Table):
            self.pick(self.tab, self.listed, rows)

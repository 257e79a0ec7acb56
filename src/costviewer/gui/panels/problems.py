"""What is wrong with the file, as it is edited."""

import numpy as np

from costviewer.document.open_file import OpenFile
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.problems import Problem
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, TableColumn
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect


class Problems(Panel):
    title = "Problems"
    watches = Aspect.FINDINGS
    without_file = "Open a file to see what is wrong with it, such as inputs that name no node."

    def __init__(self) -> None:
        super().__init__()
        self.table = Table("Problems")
        self._listed: list[tuple[OpenFile, Problem]] = []
        self.body.addWidget(self.table)
        self.table.picked.connect(self._pick)

    def forget(self) -> None:
        self._listed = []

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        if viewer.findings.problems is None:
            return "Checking…"
        self._listed = viewer.findings.problems
        found = [problem for _, problem in self._listed]

        def place(row: int) -> str:
            function = found[row].function
            return (found[row].node_name or "") + (f" in {function}" if function else "")

        columns = [
            TableColumn(
                "Severity",
                lambda row: found[row].severity,
                76,
                alarming=lambda row: found[row].severity == "error",
            ),
            TableColumn("Node", place, 280),
            TableColumn("Problem", lambda row: found[row].message),
        ]
        self.table.show_rows(columns, np.arange(len(found)))
        return (
            None
            if found
            else "No problems. Dangling inputs, duplicates and stray cycles would be listed here."
        )

    def _pick(self, rows: Ints) -> None:
        viewer, (file, problem) = self.viewer, self._listed[int(rows[0])]
        if viewer is None:
            return
        if file.kind.topology:
            viewer.select_device(problem.node_name or "")
            return
        if problem.function is None or problem.function in file.functions():
            viewer.enter(problem.function)
        # The list may be from before the last edit, so a number counts only with its name.
        names, node = viewer.own_graph.names, problem.node
        if node is not None and list(names[node : node + 1]) != [problem.node_name]:
            node = viewer.own_graph.structure.index.get(problem.node_name or "")
        viewer.select(ints([] if node is None else [node]), reveal=True)

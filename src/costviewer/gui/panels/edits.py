"""The steps that can be undone, and what they amount to against the saved file."""

from itertools import islice

import numpy as np
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from costviewer.document.inspection.changes import Difference, described
from costviewer.document.live_message import InterruptedReadError
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.text import printable
from costviewer.gui.panels.panel import Panel
from costviewer.gui.panels.table import Table, TableColumn
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect

_MOST_DIFFERENCES = 5000


class HistoryPanel(Panel):
    title = "History"
    watches = Aspect.GRAPH | Aspect.LOOK | Aspect.PAGE
    without_file = "Edits are listed here. Click one to go back to it."

    def __init__(self) -> None:
        super().__init__()
        self.steps = QListWidget()
        self.steps.setAccessibleName("History")
        self.body.addWidget(self.steps)
        self.steps.currentRowChanged.connect(self._go_to)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        order = viewer.undo_order
        titles = ["As opened"] + [
            step.title if file is viewer.file else f"{step.title} (in {file.name})"
            for file, step in order.entries
        ]
        saved, now = order.saved_position, order.position
        self.steps.blockSignals(True)
        while self.steps.count() > len(titles):
            self.steps.takeItem(len(titles))
        for position, title in enumerate(titles):
            item = self.steps.item(position) or QListWidgetItem(self.steps)
            item.setText(printable(title) + "  (saved)" * (position == saved))
            item.setForeground(
                self.palette().text() if position <= now else self.palette().placeholderText()
            )
        self.steps.setCurrentRow(now)
        self.steps.blockSignals(False)
        return None if len(titles) > 1 else self.without_file

    def _go_to(self, position: int) -> None:
        if self.viewer and position >= 0:
            self.viewer.undo_order.go_to(position)


class UnsavedChanges(Panel):
    title = "Unsaved Changes"
    without_file = "What differs from the saved file is listed here, field by field."

    def __init__(self) -> None:
        super().__init__()
        self.table = Table("Unsaved changes")
        self._listed: list[Difference] = []
        self.body.addWidget(self.table)
        self.table.picked.connect(self._pick)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        files = [file for file in (viewer.file, *viewer.file.attached) if file.modified]
        if not files:
            viewer.tasks.cancel(self)
            return self.without_file
        states = [(file.reader(), file.unsaved_changes()) for file in files]

        def compare(_: object) -> list[Difference]:
            found: list[Difference] = []
            for reader, changes in states:
                with reader.reading() as message:
                    listed = described(message, changes, reader.check)
                    found += islice(listed, _MOST_DIFFERENCES + 1 - len(found))
            return found

        viewer.tasks.start(self, compare, self._show, self._failed)
        return None

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, InterruptedReadError):
            raise error
        self._changed(Aspect.GRAPH)

    def _show(self, found: list[Difference]) -> None:
        if len(found) > _MOST_DIFFERENCES:
            found[-1] = Difference("…and more", "", "", "")
        self._listed = found
        columns = [
            TableColumn("Where", lambda row: found[row].owner or "(file)"),
            TableColumn("Field", lambda row: found[row].field),
            TableColumn("Saved", lambda row: found[row].old or "(absent)", 160),
            TableColumn("Now", lambda row: found[row].new or "(absent)", 160),
        ]
        self.table.show_rows(columns, np.arange(len(found)))

    def _pick(self, rows: Ints) -> None:
        if viewer := self.viewer:
            index, listed = (
                viewer.graph.structure.index,
                [self._listed[row] for row in rows.tolist()],
            )
            names = {each.owner or each.new for each in listed}
            viewer.select(ints(index[name] for name in names if name in index), reveal=True)

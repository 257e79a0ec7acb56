"""The steps that can be undone."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from costviewer.document.undo_order import UndoOrder
from costviewer.graph.text import printable
from costviewer.gui.widgets import theme
from costviewer.gui.widgets.panel import Panel
from costviewer.session.events import Aspect
from costviewer.session.tab import Tab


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

    def fill(self, tab: Tab, aspects: Aspect) -> str | None:
        order = UndoOrder(tab.file)
        names: dict[object, str] = {file: file.name for file in tab.file.attached}
        titles = ["As opened"] + [
            f"{step.title} (in {names[owner]})" if owner in names else step.title
            for owner, step in order.entries
        ]
        saved, now, colours = order.saved_position, order.position, theme.current()
        self.steps.blockSignals(True)
        while self.steps.count() > len(titles):
            self.steps.takeItem(len(titles))
        for position, title in enumerate(titles):
            item = self.steps.item(position) or QListWidgetItem(self.steps)
            item.setText(printable(title) + "  (saved)" * (position == saved))
            item.setForeground(QColor(colours.ink if position <= now else colours.faint))
        self.steps.setCurrentRow(now)
        self.steps.blockSignals(False)
        return None if len(titles) > 1 else self.without_file

    def _go_to(self, position: int) -> None:
        if self.tab and position >= 0:
            UndoOrder(self.tab.file).go_to(position)

"""The predicted step: the chain that bounds it, and each device's and link's load."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox

from costviewer.gui.widgets.table_panel import TablePanel
from costviewer.present.notes import ANALYSING
from costviewer.present.predictions import BRIEF_CAUTION, bound_text, predicted_text
from costviewer.present.table import Table
from costviewer.present.tables.predictions import chain_table, devices_table, links_table
from costviewer.session.tab import Tab

_TABLES = {"Devices": devices_table, "Links": links_table, "Chain": chain_table}


class PredictionPanel(TablePanel):
    title = "Prediction"
    without_file = "Open a file with times to predict its step."

    def __init__(self) -> None:
        super().__init__()
        self.rows = QComboBox()
        self.rows.addItems(list(_TABLES))
        self.rows.currentIndexChanged.connect(self.refill)
        self.add_controls({"What is listed": self.rows})

    def inputs(self, tab: Tab) -> tuple[object, ...]:
        predicted = tab.forecast.predicted
        return predicted and predicted.now, tab.forecast.reason, self.rows.currentText()

    def listing(self, tab: Tab) -> Table | str:
        if not (predicted := tab.forecast.predicted):
            return tab.forecast.reason or ANALYSING
        step, bound = predicted_text(*predicted[:2]), bound_text(predicted.now)
        headline = f"{step}, bound by {bound}. {BRIEF_CAUTION}"
        return replace(_TABLES[self.rows.currentText()](predicted.now), headline=headline)

"""The Graph page: the way back from a function, the canvas and its legend."""

from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from costviewer.graph.text import printable
from costviewer.gui.pages.graph.canvas import Canvas
from costviewer.gui.pages.page import PageWidget
from costviewer.gui.widgets import literal_text
from costviewer.gui.widgets.legend_strip import LegendStrip
from costviewer.present.legends import graph_legend
from costviewer.session.events import Aspect
from costviewer.session.tab import Tab


class GraphPage(PageWidget):
    title = "Graph"
    watches = Aspect.GRAPH

    def __init__(self, tab: Tab) -> None:
        super().__init__(tab)
        self.viewport = self.canvas = Canvas(tab)
        self._legend, self._trail, self._trail_text = LegendStrip(), QWidget(), literal_text.label()
        back, row = QPushButton("← Back"), QHBoxLayout(self._trail)
        row.setContentsMargins(4, 2, 4, 2)
        row.addWidget(back)
        row.addWidget(self._trail_text, 1)
        self._trail_text.setMinimumWidth(1)
        self.body.setSpacing(0)
        for widget in (self._trail, self.canvas, self._legend):
            self.body.addWidget(widget, widget is self.canvas)
        back.clicked.connect(lambda: tab.leave())
        self.canvas.pictured.connect(self._show_legend)
        self.canvas.menu_wanted.connect(self.menu_wanted)
        self.canvas.connected.connect(self.edge_drawn)
        self._show_legend()
        self.catch_up()

    def fill(self, tab: Tab, aspects: Aspect) -> None:
        self._trail.setVisible(bool(tab.trail))
        self._trail_text.setText(printable("  ›  ".join([tab.file.name, *tab.trail])))

    def _show_legend(self) -> None:
        if self.canvas.picture:
            self._legend.show_legend(graph_legend(self.canvas.picture))

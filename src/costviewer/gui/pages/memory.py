"""The Memory page: a plot to click on, and the tensors that are alive at that step."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton

from costviewer.analysis.analyses import Analyses
from costviewer.analysis.memory.usage import DeviceMemory
from costviewer.graph.arrays import ints
from costviewer.graph.devices import short_device
from costviewer.graph.text import printable
from costviewer.gui.pages.page import PageWidget
from costviewer.gui.widgets import literal_text, theme
from costviewer.paint.memory_plot import draw_memory, new_plot
from costviewer.present.memory_axis import edges_of
from costviewer.present.notes import ANALYSING
from costviewer.present.tables.live_tensors import no_sizes
from costviewer.present.themes import Theme
from costviewer.session.events import Aspect
from costviewer.session.selection import Moment
from costviewer.session.tab import Tab

_SNAP_SHARE = 0.015


class MemoryPage(PageWidget):
    title = "Memory"
    watches = Aspect.GRAPH | Aspect.RESULTS | Aspect.LOOK

    def __init__(self, tab: Tab) -> None:
        super().__init__(tab)
        self.plots = pg.GraphicsLayoutWidget()
        self.device = QComboBox()
        self.method = literal_text.label(wraps=True, faint=True)
        self.plot: Any = None
        self._cursor: Any = None
        self._shown: tuple[Analyses, Theme] | None = None
        row, to_peak = QHBoxLayout(), QPushButton("Select Tensors at Peak")
        row.setContentsMargins(4, 3, 4, 1)
        row.setSpacing(10)
        row.addWidget(self.device)
        row.addWidget(to_peak)
        row.addWidget(self.method, 1)
        self.body.addLayout(row)
        self.body.addWidget(self.plots, 1)
        self.device.setAccessibleName("Device")
        self.device.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.plots.setAccessibleName("Memory over the step")
        self.device.activated.connect(self._device_chosen)
        to_peak.clicked.connect(self.pick_peak)
        self.plots.scene().sigMouseClicked.connect(self._clicked)

    @property
    def _current(self) -> DeviceMemory:
        assert self._shown and self._shown[0].memory
        return self._shown[0].memory.devices[self.device.currentIndex()]

    def forget(self) -> None:
        self._shown = None

    def fill(self, tab: Tab, aspects: Aspect) -> str | None:
        if not (analyses := tab.results.analyses):
            return ANALYSING
        if not (memory := analyses.memory):
            return no_sizes(tab.file)
        if self._shown != (analyses, theme.current()):
            self._shown = analyses, theme.current()
            names, chosen = [device.device for device in memory.devices], self.device.currentData()
            fullest = memory.fullest.device
            self.device.clear()
            for name in names:
                self.device.addItem(printable(short_device(name)) or "No device", name)
            self.device.setCurrentIndex(names.index(chosen if chosen in names else fullest))
            self.method.setText(f"{memory.method} Click to see what is alive.")
            self._draw()
        return None

    def _draw(self) -> None:
        assert self._shown
        analyses, colours = self._shown
        self.plots.clear()
        self.plots.setBackground(colours.paper)
        self.plot, self._cursor = new_plot(colours), pg.InfiniteLine(pen=pg.mkPen(colours.ink))
        self.plots.addItem(self.plot)
        draw_memory(self.plot, analyses, self._current, colours)
        self.plot.addItem(self._cursor, ignoreBounds=True)
        self._cursor.hide()

    def _device_chosen(self) -> None:
        self._draw()
        if self.tab:
            self.tab.selection.show_moment(Moment(self._current.device, self._current.peak_point))

    def pick_peak(self) -> None:
        self.pick_step(self._current.peak_point)

    def _clicked(self, event: Any) -> None:
        """A peak is often one step wide, so a click takes the fullest step near it."""
        assert self._shown
        total, edges = self._current.total, edges_of(self._shown[0], self._current)
        at, reach = self.plot.vb.mapSceneToView(event.scenePos()).x(), edges[-1] * _SNAP_SHARE
        around = np.searchsorted(edges, [at - reach, at + reach], "right") - 1
        first, last = np.clip(around, 0, len(total) - 1).tolist()
        self.pick_step(first + int(total[first : last + 1].argmax()))

    def pick_step(self, step: int) -> None:
        if self.tab and self._shown:
            device = self._current
            self._cursor.setPos(edges_of(self._shown[0], device)[step : step + 2].mean())
            self._cursor.show()
            self.tab.selection.show_moment(Moment(device.device, step))
            self.tab.selection.select(np.unique(ints(node for node, _, _ in device.alive(step))))

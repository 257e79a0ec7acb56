"""One device's memory over the step, as a pyqtgraph plot."""

import html
from itertools import pairwise
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from costviewer.analysis.analyses import Analyses
from costviewer.analysis.memory import DeviceMemory
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.devices import short_device
from costviewer.graph.text import printable
from costviewer.graph.units import Unit, percent, readable
from costviewer.present.themes import CATEGORIES, Theme

_MOST_POINTS, _TITLE_HEIGHT = 1200, 48
# A limit further above the peak than this would flatten the plot, so it is only named.
_FARTHEST_LIMIT = 6


class _BytesAxis(pg.AxisItem):  # type: ignore[misc]
    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        step = 2.0 ** np.ceil(np.log2(max(high * 40 / max(size, 40), 1)))
        return [(step, np.arange(0, high, step).tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [readable(value, Unit.BYTES) for value in values]


def new_plot(theme: Theme) -> Any:
    plot = pg.PlotItem(axisItems={"left": _BytesAxis("left")}, enableMenu=False)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.getAxis("left").setWidth(66)
    for side in ("left", "bottom"):
        plot.getAxis(side).setPen(theme.line)
        plot.getAxis(side).setTextPen(theme.ink)
        plot.getAxis(side).enableAutoSIPrefix(False)
    plot.setLabel(
        "bottom", "The device's operations, in the order in which they run", color=theme.faint
    )
    return plot


def limit_of(analyses: Analyses, device: DeviceMemory) -> int:
    place = int(analyses.traffic.placement[device.nodes[0]])
    return analyses.traffic.devices[place].memory_limit if place >= 0 else 0


def peaks(device: DeviceMemory, count: int) -> Ints:
    """The fullest step of each of so many stretches, so that thinning never loses a peak."""
    total = device.total
    bounds = np.linspace(0, len(device.nodes), min(count, len(device.nodes)) + 1).astype(int)
    return ints(start + total[start:end].argmax() for start, end in pairwise(bounds.tolist()))


def draw_memory(plot: Any, analyses: Analyses, device: DeviceMemory, theme: Theme) -> None:
    steps, limit, peak = peaks(device, _MOST_POINTS), limit_of(analyses, device), device.peak
    edges, persistent = np.append(steps, len(device.nodes)), np.full(len(steps), device.persistent)
    key = ""
    for name, heights, colour in (
        ("temporary", device.total[steps], CATEGORIES[1]),
        ("live tensors", persistent + device.tensors[steps], CATEGORIES[0]),
        ("variables and persistent", persistent, CATEGORIES[2]),
    ):
        fill = {"fillLevel": 0, "brush": colour, "pen": pg.mkPen(colour)}
        plot.addItem(pg.PlotCurveItem(edges, heights, stepMode="center", **fill))
        key += f"<span style='color:{colour}'>■</span> {name} &nbsp; "
    at_peak = [device.total.argmax() + 0.5], [peak]
    plot.addItem(pg.ScatterPlotItem(*at_peak, symbol="t", size=13, brush=theme.ink, pen=None))
    name = html.escape(printable(short_device(device.device))) or "Memory"
    top, title = float(peak), f"<b>{name}</b>: estimated peak {readable(peak, Unit.BYTES)}"
    if limit > 0:
        title += f", {percent(peak / limit)} of its limit of {readable(limit, Unit.BYTES)}"
        fits = limit <= _FARTHEST_LIMIT * peak
        top = max(top, limit if fits else 0)
        dashes = pg.mkPen(theme.danger, width=1.5, style=Qt.PenStyle.DashLine)
        label = f"{'' if fits else '↑ far above: '}limit {readable(limit, Unit.BYTES)}"
        style = {"color": theme.danger, "position": 0.99, "anchors": [(1, 1), (1, 1)]}
        height, line = (limit, dashes) if fits else (top * 1.12, pg.mkPen(None))
        plot.addItem(pg.InfiniteLine(height, angle=0, pen=line, label=label, labelOpts=style))
    # On one line, they would push the plot out of a narrow window.
    plot.setTitle(f"{title}<br>{key}", color=theme.ink)
    plot.titleLabel.setMaximumHeight(_TITLE_HEIGHT)
    plot.layout.setRowFixedHeight(0, _TITLE_HEIGHT)
    plot.setRange(xRange=(0, len(device.nodes)), yRange=(0, max(top, 1) * 1.2), padding=0)

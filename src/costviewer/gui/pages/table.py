"""Every page. A new one is a module beside this one and a row here."""

from collections.abc import Callable
from typing import NamedTuple

from costviewer.gui.pages.devices.page import DevicesPage
from costviewer.gui.pages.flame.page import FlamePage
from costviewer.gui.pages.graph.page import GraphPage
from costviewer.gui.pages.page import PageWidget
from costviewer.gui.panels.layers import LayersPanel
from costviewer.gui.panels.live_tensors import LiveTensors
from costviewer.gui.panels.transfers import Transfers
from costviewer.gui.widgets.panel import Panel
from costviewer.session.navigation import DEVICES_PAGE, GRAPH_PAGE, TIMELINE_PAGE, Page
from costviewer.session.tab import Tab


class PageRow(NamedTuple):
    page: Page
    shortcut: str
    # Called when the page is first shown for a tab.
    widget: Callable[[Tab], PageWidget]
    # It comes to the front with the page.
    panel: type[Panel] | None = None
    # Whether its widget answers `zoom` and `fit`.
    zooms: bool = False


def _timeline_page(tab: Tab) -> PageWidget:
    from costviewer.gui.pages.timeline.page import TimelinePage

    return TimelinePage(tab)


def _memory_page(tab: Tab) -> PageWidget:
    """pyqtgraph is slow to import, and most runs never need it."""
    from costviewer.gui.pages.memory import MemoryPage

    return MemoryPage(tab)


PAGES = {
    row.page: row
    for row in (
        PageRow(GRAPH_PAGE, "Alt+1", GraphPage, LayersPanel, zooms=True),
        PageRow(Page("flame", "Flame"), "Alt+4", FlamePage, zooms=True),
        PageRow(TIMELINE_PAGE, "Alt+5", _timeline_page, zooms=True),
        PageRow(DEVICES_PAGE, "Alt+2", DevicesPage, Transfers, zooms=True),
        PageRow(Page("memory", "Memory"), "Alt+3", _memory_page, LiveTensors),
    )
}

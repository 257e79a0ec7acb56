"""What all pages share. A page is a panel that belongs to one tab."""

from PySide6.QtCore import Signal

from costviewer.gui.widgets.panel import Panel
from costviewer.gui.widgets.viewport import Viewport
from costviewer.session.tab import Tab


class PageWidget(Panel):
    # At this point of the screen.
    menu_wanted = Signal(object)
    # The producer, the consumer, and whether it is a control edge.
    edge_drawn = Signal(int, int, bool)
    # By its id.
    command_wanted = Signal(str)
    # What zoom commands act on.
    viewport: Viewport | None = None

    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self.follow(tab)

    def zoom(self, factor: float) -> None:
        if self.viewport:
            self.viewport.zoom(factor)

    def fit(self) -> None:
        if self.viewport:
            self.viewport.fit()

    def focus(self) -> None:
        (self.viewport or self).setFocus()

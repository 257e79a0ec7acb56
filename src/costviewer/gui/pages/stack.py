"""The pages of one tab."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from costviewer.gui.pages.page import PageWidget
from costviewer.gui.pages.table import PAGES
from costviewer.session.events import Aspect
from costviewer.session.navigation import GRAPH_PAGE, Page
from costviewer.session.tab import Tab


class PageStack(QStackedWidget):
    menu_wanted = Signal(object)
    command_wanted = Signal(str)
    edge_drawn = Signal(int, int, bool)

    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self.tab, self.pages = tab, dict[str, PageWidget]()
        # First in any case, so that the graph's camera follows every edit.
        self._widget_of(GRAPH_PAGE)
        tab.changed.connect(self._follow)
        self._follow(Aspect.ALL)

    @property
    def current(self) -> PageWidget:
        return self._widget_of(self.tab.navigation.page)

    def _widget_of(self, page: Page) -> PageWidget:
        if page.key not in self.pages:
            self.pages[page.key] = widget = PAGES[page].widget(self.tab)
            widget.menu_wanted.connect(self.menu_wanted)
            widget.command_wanted.connect(self.command_wanted)
            widget.edge_drawn.connect(self.edge_drawn)
            self.addWidget(widget)
        return self.pages[page.key]

    def _follow(self, aspects: Aspect) -> None:
        self.setCurrentWidget(self.current)

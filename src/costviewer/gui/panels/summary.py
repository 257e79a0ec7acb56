"""The file's headline facts and figures."""

import html

from PySide6.QtWidgets import QTextBrowser

from costviewer.graph.text import printable
from costviewer.gui.widgets import theme
from costviewer.gui.widgets.panel import Panel
from costviewer.present.summary import sections
from costviewer.session.events import Aspect
from costviewer.session.tab import Tab


class Summary(Panel):
    title = "Summary"
    watches = Aspect.GRAPH | Aspect.RESULTS | Aspect.LOOK
    without_file = "Open a file to see its counts, its totals and where its times come from."

    def __init__(self) -> None:
        super().__init__()
        self.text, self._html = QTextBrowser(), ""
        self.text.setAccessibleName("Summary")
        self.body.addWidget(self.text)

    def fill(self, tab: Tab, aspects: Aspect) -> str | None:
        faint, rows = theme.current().faint, []
        for heading, facts in sections(tab):
            lines = list(facts)
            rows += [
                f"<tr><td colspan=2 style='padding-top:4px'><b>{_escaped(heading)}</b></td></tr>"
            ] * bool(lines)
            rows += [
                f"<tr><td width=124 style='color:{faint}'>{_escaped(label)}</td>"
                f"<td>{_escaped(text)}</td></tr>"
                for label, text in lines
            ]
        if (page := f"<table width=100% cellspacing=1>{''.join(rows)}</table>") != self._html:
            self._html, scrolled = page, self.text.verticalScrollBar().value()
            self.text.setHtml(page)
            self.text.verticalScrollBar().setValue(scrolled)
        return None


def _escaped(text: str) -> str:
    """With places to break a long name."""
    return html.escape(printable(text)).replace("_", "_\u200b")

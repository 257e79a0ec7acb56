"""The file's headline facts and figures."""

import html

from PySide6.QtWidgets import QTextBrowser

from costviewer.document import summary
from costviewer.graph.text import printable
from costviewer.gui import theme
from costviewer.gui.panels.panel import Panel
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Aspect
from costviewer.reports.data import aggregated_costs


class Summary(Panel):
    title = "Summary"
    watches = Aspect.GRAPH | Aspect.FINDINGS | Aspect.LOOK
    without_file = "Open a file to see its counts, its totals and where its times come from."

    def __init__(self) -> None:
        super().__init__()
        self.text, self._html = QTextBrowser(), ""
        self.text.setAccessibleName("Summary")
        self.body.addWidget(self.text)

    def fill(self, viewer: Viewer, aspects: Aspect) -> str | None:
        analyses, saved = viewer.findings.analyses, viewer.findings.saved_figures
        sections = {
            f"Against {viewer.compared[0] if viewer.compared else 'the saved file'}"
            if saved
            else "The step": list(summary.figure_lines(analyses, saved)) if analyses else [],
            viewer.function or viewer.file.name: list(
                summary.file_lines(viewer.file, viewer.function)
            ),
            "Fields summed over all nodes": list(summary.field_sums(viewer.own_graph)),
            "Totals recorded in the file": [
                (name, f"{cost:,.10g}") for name, cost in aggregated_costs(viewer.file)
            ],
        }
        faint, rows = theme.current().faint, []
        for heading, lines in sections.items():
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

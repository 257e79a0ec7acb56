"""The status bar: headline figures, passing messages, and progress with Cancel."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QPushButton, QSizePolicy, QStatusBar

from costviewer.analysis.analyses import FIGURES
from costviewer.document.summary import figure_text, telling_figures
from costviewer.graph.metrics import TIME
from costviewer.graph.text import printable, shortened
from costviewer.graph.units import counted, readable
from costviewer.gui import plain
from costviewer.gui.tasks import Tasks
from costviewer.gui.viewer import Viewer

_MESSAGE_MS = 9000


def headline(viewer: Viewer) -> str:
    graph, analyses, saved = (
        viewer.own_graph,
        viewer.findings.analyses,
        viewer.findings.saved_figures,
    )
    parts = [counted(len(graph), "device" if viewer.file.kind.topology else "node")]
    if analyses:
        now = analyses.figures
        parts += [
            f"{FIGURES[key].title.lower()} {figure_text(key, now, saved, brief=True)}"
            for key in telling_figures(analyses, saved)
        ]
    elif times := graph.column(TIME.key):
        parts.append(f"total time {readable(times.total, TIME.unit)}")
    return "  ·  ".join(parts)


class Status(QStatusBar):
    def __init__(self, tasks: Tasks) -> None:
        super().__init__(sizeGripEnabled=False)
        self._tasks = tasks
        self.figures, self.message, self.activity = (
            plain.label(),
            plain.label(faint=True),
            plain.label(),
        )
        self.bar, self.cancel = QProgressBar(textVisible=False), QPushButton("Cancel", flat=True)
        self._tick, self._fade = (
            QTimer(self, interval=100),
            QTimer(self, singleShot=True, interval=_MESSAGE_MS),
        )
        self.figures.setContentsMargins(6, 0, 12, 0)
        self.figures.setMinimumWidth(1)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar.setFixedSize(140, 12)
        self.cancel.setFixedHeight(self.fontMetrics().height() + 2)
        self.addPermanentWidget(self.figures)
        self.addPermanentWidget(self.message, 1)
        for widget in (self.activity, self.bar, self.cancel):
            self.addPermanentWidget(widget)
        self._tick.timeout.connect(self._show_progress)
        self._fade.timeout.connect(self.message.clear)
        self.cancel.clicked.connect(tasks.cancel_shown)
        tasks.changed.connect(self._show_progress)
        self._show_progress()

    def say(self, text: str) -> None:
        self.message.setText(printable(text))
        self.message.setToolTip(plain.tooltip(text))
        self._fade.start()

    def refresh(self, viewer: Viewer | None) -> None:
        self.figures.setText(headline(viewer) if viewer else "")

    def _show_progress(self) -> None:
        shown = self._tasks.shown
        for widget in (self.activity, self.bar, self.cancel):
            widget.setVisible(bool(shown))
        self._tick.start() if shown else self._tick.stop()
        for task in shown[:1]:
            self.activity.setText(
                printable(": ".join(filter(None, (shortened(task.title, 40), task.stage))))
            )
            self.bar.setRange(0, 100 if task.fraction else 0)
            self.bar.setValue(int(task.fraction * 100))
            self.cancel.setEnabled(task.can_cancel)

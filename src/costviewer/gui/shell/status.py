"""The status bar: headline figures, passing messages, and progress with Cancel."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QProgressBar, QPushButton, QSizePolicy, QStatusBar

from costviewer.graph.text import printable, shortened
from costviewer.gui.widgets import literal_text
from costviewer.gui.widgets.tasks import Tasks
from costviewer.present.summary import headline
from costviewer.session.tab import Tab

_MESSAGE_MS = 9000


class _Message(QLabel):
    """Shortened to the room that there is. Its tooltip has all of it."""

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.setPen(self.palette().placeholderText().color())
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class Status(QStatusBar):
    def __init__(self, tasks: Tasks) -> None:
        super().__init__(sizeGripEnabled=False)
        self._tasks = tasks
        self.figures, self.activity = literal_text.label(), literal_text.label()
        self.message = _Message(textFormat=Qt.TextFormat.PlainText)
        self.bar, self.cancel = QProgressBar(textVisible=False), QPushButton("Cancel", flat=True)
        self._tick = QTimer(self, interval=100)
        self._fade = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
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
        self.message.setToolTip(literal_text.tooltip(text))
        self._fade.start()

    def refresh(self, tab: Tab | None) -> None:
        self.figures.setText(headline(tab) if tab else "")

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

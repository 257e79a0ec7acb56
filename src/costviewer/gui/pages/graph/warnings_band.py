"""What a reader must know before the figures, above the picture."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from costviewer.graph.text import printable
from costviewer.gui.widgets import theme


class WarningsBand(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setAccessibleName("Warnings")
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)
        self.hide()

    def show_sentences(self, sentences: Sequence[str], is_grave: bool) -> None:
        colours = theme.current()
        edge = colours.danger if is_grave else colours.accent
        self.setStyleSheet(
            f"QLabel {{ background: {colours.paper}; border-left: 4px solid {edge}; padding: 4px }}"
        )
        self.setText("\n".join(map(printable, sentences)))
        self.setVisible(bool(sentences))

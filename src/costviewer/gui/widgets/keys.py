"""A key press as text, to look up in a table."""

from PySide6.QtCore import QEvent, QKeyCombination, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence


def key_text(event: QEvent) -> str:
    """Such as "Ctrl+X", the same on every system and for the keypad. Empty for another event."""
    if not isinstance(event, QKeyEvent):
        return ""
    held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
    return QKeySequence(QKeyCombination(held, event.keyCombination().key())).toString()

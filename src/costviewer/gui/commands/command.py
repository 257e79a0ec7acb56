"""What menus are made of."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from costviewer.session.tab import Tab

Keys = QKeySequence.StandardKey
Condition = Callable[[Tab], object]


@dataclass(frozen=True)
class Command:
    id: str
    title: str
    # It gets the current tab, which is None only for a command that needs no file.
    run: Callable[[Any], object]
    keys: str | Keys | tuple[str | Keys, ...] = ()
    # None applies with no file open too.
    applies: Condition | None = lambda tab: True
    icon: str = ""
    is_on: Callable[[Any], object] | None = None


class Submenu(NamedTuple):
    title: str
    # Or what fills it each time that it opens.
    entries: list[Command] | Callable[[QMenu], None]


# None is a separator.
Entry = Command | Submenu | None


def has_graph(tab: Tab) -> bool:
    return not tab.file.kind.topology


def key_or(usual: str, on_macos: str) -> str:
    """On macOS, Qt's Ctrl is ⌘ and its Meta is Control. The system keeps ⌘H, ⌘M and ⌘Tab."""
    return on_macos if sys.platform == "darwin" else usual

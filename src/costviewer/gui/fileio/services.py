"""What work with files needs of the window."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from costviewer.gui.widgets.tasks import Tasks
from costviewer.session.workspace import Workspace


class Services(NamedTuple):
    # Of dialogs and timers.
    parent: QWidget
    workspace: Workspace
    tasks: Tasks
    # In the status bar.
    say: Callable[[str], None]

"""Turns the table of commands into actions and menus, and keeps them in step with the viewer."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from costviewer.graph.text import shortened
from costviewer.gui import icons, opener, plain, theme
from costviewer.gui.commands import CONTEXT_MENU, MENUS, ROW_MENU, Command, Entry
from costviewer.gui.examples import EXAMPLES
from costviewer.gui.toolbar import colour_choices
from costviewer.gui.viewer import Viewer

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_OF_DEVICES = ("add_device", "set_link", "attach_devices")


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._commands: list[Command] = []
        self._fillers = {
            "Open &Recent": self._fill_recent,
            "Open &Example": self._fill_examples,
            "&Colour By": self._fill_colours,
            "&Panels": self._fill_panels,
        }
        for title, entries in MENUS.items():
            self._add(window.menuBar().addMenu(title), entries)
        for panel in (window.docks.hotspots, window.docks.critical_path):
            panel.table.row_actions = [self.actions[name] for name in ROW_MENU]

    def _add(self, menu: QMenu, entries: list[Entry] | list[Command]) -> None:
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            elif isinstance(entry, str):
                submenu = menu.addMenu(entry)
                submenu.setToolTipsVisible(True)
                submenu.aboutToShow.connect(partial(self._refill, submenu, entry))
            elif isinstance(entry, tuple):
                self._add(menu.addMenu(entry[0]), entry[1])
            else:
                menu.addAction(self._action(entry))

    def _action(self, command: Command) -> QAction:
        action = self.actions[command.id] = QAction(
            command.title, self._window, checkable=command.is_on is not None
        )
        keys = [
            QKeySequence.keyBindings(key)
            if isinstance(key, QKeySequence.StandardKey)
            else [QKeySequence(key)]
            for key in command.keys
        ]
        action.setShortcuts([sequences[0] for sequences in keys if sequences])
        if action.shortcuts():
            first = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(f"{action.iconText()} ({first})")
        action.triggered.connect(
            lambda: self._window.attempt(
                action.iconText(), lambda: command.run(self._window, self._window.viewer)
            )
        )
        self._commands.append(command)
        return action

    def paint_icons(self) -> None:
        for command in self._commands:
            if command.icon:
                self.actions[command.id].setIcon(icons.icon(command.icon, theme.current()))

    def refresh(self, viewer: Viewer | None) -> None:
        for command in self._commands:
            action = self.actions[command.id]
            action.setEnabled(command.applies is None or bool(viewer and command.applies(viewer)))
            action.setChecked(bool(command.is_on and command.is_on(self._window, viewer)))
        order = viewer.undo_order if viewer else None
        undone, redone = (order.to_undo(), order.to_redo()) if order else (None, None)
        for name, step in (("undo", undone), ("redo", redone)):
            what = plain.menu_text(shortened(step.title, 50)) if step else ""
            self.actions[name].setText(f"&{name.capitalize()} {what}".strip())

    def show_context_menu(self, at: QPoint) -> None:
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        on_devices = self._window.tabs.page.viewer.page == "devices"
        for name in CONTEXT_MENU:
            if name is None:
                menu.addSeparator()
            elif self.actions[name].isEnabled() and (on_devices or name not in _OF_DEVICES):
                menu.addAction(self.actions[name])
        menu.popup(at)

    def _refill(self, menu: QMenu, title: str) -> None:
        menu.clear()
        self._fillers[title](menu)

    def _fill_recent(self, menu: QMenu) -> None:
        paths = opener.recent_files()
        for path in paths:
            action = menu.addAction(
                plain.menu_text(path.name), partial(self._window.opener.open, opener.Request(path))
            )
            action.setToolTip(plain.tooltip(str(path)))
        menu.addSeparator()
        menu.addAction("Clear the List", partial(opener.remember, None)).setEnabled(bool(paths))

    def _fill_examples(self, menu: QMenu) -> None:
        for example in EXAMPLES.values():
            menu.addAction(example.title, partial(self._window.opener.open_example, example))

    def _fill_colours(self, menu: QMenu) -> None:
        viewer = self._window.viewer
        if viewer is None:
            menu.addAction("Open a file first").setEnabled(False)
            return
        for key, title, is_possible, tip in colour_choices(viewer):
            action = menu.addAction(title, partial(viewer.colour, key))
            action.setCheckable(True)
            action.setChecked(key == viewer.colour_by)
            action.setEnabled(is_possible)
            action.setToolTip(plain.tooltip(tip))

    def _fill_panels(self, menu: QMenu) -> None:
        menu.addActions([dock.toggleViewAction() for dock in self._window.docks.by_panel.values()])

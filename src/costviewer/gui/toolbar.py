"""What colours the graph, which view shows it, and search."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QStandardItemModel
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QSizePolicy,
    QSpinBox,
    QToolBar,
    QToolButton,
    QWidget,
)

from costviewer.graph.metrics import METRICS, SLACK, TIME
from costviewer.gui import plain
from costviewer.gui.canvas.colouring import BY_CATEGORY, SCALES
from costviewer.gui.viewer import Viewer
from costviewer.layout.views import View
from costviewer.reports.data import why_no_values

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_SEARCH_HELP = (
    "Every word must match. Put op:, device:, name: or id: before a word to say where.",
    "Enter selects the best match, then the next. Ctrl+Enter selects all.",
)


def colour_choices(viewer: Viewer) -> Iterator[tuple[str, str, bool, str]]:
    """Key, title, whether the file has it, and what it means or else why it is missing."""
    graph = viewer.graph
    for key, metric in METRICS.items():
        has = graph.column((TIME if metric is SLACK else metric).key) is not None
        yield key, metric.title, has, metric.meaning if has else why_no_values(viewer.file, metric)
    for key, labels in (("device", graph.devices), ("op", graph.ops)):
        has = any(labels.names)
        yield (
            key,
            BY_CATEGORY[key],
            has,
            f"A colour for each {key}." if has else f"This file names no {key}s.",
        )


class Toolbar(QToolBar):
    def __init__(self, window: "Window") -> None:
        super().__init__("Toolbar", movable=False)
        self._window, self._choices = window, list[object]()
        self.colour, self.scale = QComboBox(), QComboBox()
        self.share = QSpinBox(minimum=1, maximum=100, suffix="% of the cost", singleStep=5)
        self.levels = QSpinBox(minimum=1, maximum=50, prefix="Depth ")
        self.search, self.found = (
            QLineEdit(placeholderText="Search name, op, device or id", clearButtonEnabled=True),
            plain.label(faint=True),
        )
        self.share.setKeyboardTracking(False)
        self.levels.setKeyboardTracking(False)
        self.setObjectName("Toolbar")
        self.toggleViewAction().setVisible(False)
        for key, scale in SCALES.items():
            self.scale.addItem(scale.title, key)
        for widget, name in (
            (self.colour, "Colour by"),
            (self.scale, "Heat scale"),
            (self.share, "Share to show"),
            (self.levels, "Depth of the neighbourhood"),
            (self.search, "Search"),
        ):
            widget.setAccessibleName(name)
            widget.setToolTip(plain.tooltip(name, *_SEARCH_HELP * (widget is self.search)))
        self.colour.setFixedWidth(150)
        self.colour.setMaxVisibleItems(20)
        self.colour.view().setMinimumWidth(200)
        self.search.setMinimumWidth(120)
        self.search.setMaximumWidth(280)
        self._assemble()
        self.colour.activated.connect(lambda: self._viewer.colour(self.colour.currentData()))
        self.scale.activated.connect(lambda: self._viewer.colour(scale=self.scale.currentData()))
        self.share.valueChanged.connect(
            lambda value: self._viewer.show_view(View.HOT, share=value / 100)
        )
        self.levels.valueChanged.connect(
            lambda value: self._viewer.show_view(View.NEIGHBOURHOOD, depth=value)
        )
        self.search.textChanged.connect(lambda text: self._viewer.search(text))
        self.search.installEventFilter(self)

    def _assemble(self) -> None:
        actions, gap = self._window.menus.actions, QWidget()
        self.setIconSize(self.iconSize() * 0.75)
        self.addActions([actions[name] for name in ("open", "save", "undo", "redo")])
        self.addSeparator()
        self.addWidget(plain.label(" Heat "))
        self.addWidget(self.colour)
        self.addWidget(self.scale)
        self.addSeparator()
        self.addActions([actions[view.value] for view in View])
        self._share_slot, self._depth_slot = self.addWidget(self.share), self.addWidget(self.levels)
        self.addSeparator()
        self.addActions([actions["critical_path"], actions["fit"]])
        if isinstance(button := self.widgetForAction(actions["critical_path"]), QToolButton):
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.found.setContentsMargins(0, 0, 6, 0)
        for widget in (gap, self.found, self.search):
            self.addWidget(widget)

    @property
    def _viewer(self) -> Viewer:
        assert self._window.viewer
        return self._window.viewer

    def restyle(self) -> None:
        """The style's own look for a button that is on is lost on a dark window."""
        colours = QGuiApplication.palette()
        on = f"background: {colours.highlight().color().name()}; border-radius: 3px; padding: 3px"
        ink = f"color: {colours.text().color().name()}"
        for button in self.findChildren(QToolButton):
            if button.isCheckable():
                button.setStyleSheet(
                    f"QToolButton:checked {{ {on} }} QToolButton:enabled {{ {ink} }}"
                )

    def refresh(self, viewer: Viewer | None) -> None:
        inputs = (self.colour, self.scale, self.share, self.levels, self.search)
        for widget in inputs:
            widget.setEnabled(bool(viewer and not viewer.file.kind.topology))
            widget.blockSignals(True)
        self._share_slot.setVisible(bool(viewer and viewer.options.view is View.HOT))
        self._depth_slot.setVisible(bool(viewer and viewer.options.view is View.NEIGHBOURHOOD))
        self.found.setText(self._match_text(viewer))
        if self.search.text() != (query := viewer.query if viewer else ""):
            self.search.setText(query)
        if viewer:
            self._offer_colours(viewer)
            self.scale.setCurrentIndex(self.scale.findData(viewer.scale))
            self.scale.setEnabled(self.scale.isEnabled() and viewer.colour_by in METRICS)
            self.share.setValue(round(viewer.options.share * 100))
            self.levels.setValue(viewer.options.depth)
        for widget in inputs:
            widget.blockSignals(False)

    def _offer_colours(self, viewer: Viewer) -> None:
        choices, model = list(colour_choices(viewer)), self.colour.model()
        if choices != self._choices and isinstance(model, QStandardItemModel):
            self._choices = list(choices)
            self.colour.clear()
            for row, (key, title, is_possible, tip) in enumerate(choices):
                self.colour.addItem(title, key)
                model.item(row).setEnabled(is_possible)
                model.item(row).setToolTip(plain.tooltip(tip))
        self.colour.setCurrentIndex(self.colour.findData(viewer.colour_by))

    @staticmethod
    def _place(viewer: Viewer) -> int | None:
        """Of the selected node among the matches."""
        if viewer.matches is None or viewer.selection.node not in viewer.matches:
            return None
        return int((viewer.matches == viewer.selection.node).argmax())

    def _match_text(self, viewer: Viewer | None) -> str:
        if viewer is None or viewer.matches is None:
            return ""
        if not len(viewer.matches) and "op:" in viewer.query and not any(viewer.graph.ops.names):
            return "This file names no ops"
        count, place = len(viewer.matches), self._place(viewer)
        return f"{place + 1:,} of {count:,}" if place is not None else f"{count:,} found"

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def go_to_match(self, step: int) -> None:
        """The best match first, whatever was selected when the search was typed."""
        viewer = self._viewer
        if viewer.matches is not None and len(viewer.matches):
            place = None if self.search.isModified() else self._place(viewer)
            self.search.setModified(False)
            viewer.select(
                viewer.matches[[0 if place is None else (place + step) % len(viewer.matches)]],
                reveal=True,
            )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() not in (
            QEvent.Type.KeyPress,
            QEvent.Type.ShortcutOverride,
        ):
            return False
        actions, held = self._window.menus.actions, event.modifiers()
        if event.type() == QEvent.Type.ShortcutOverride:
            # A line edit would take these, though the user has just found a node to act on.
            passed_on = (
                actions[name].shortcuts()
                for name in ("edit_value", "undo", "redo", "critical_path", "duplicate", "hottest")
            )
            return not self.search.isModified() and any(
                QKeySequence(event.keyCombination()) in keys for keys in passed_on
            )
        if event.key() == Qt.Key.Key_Escape:
            self.search.clear()
            self._window.tabs.page.focus()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return False
        elif held & Qt.KeyboardModifier.ControlModifier:
            self.search.setModified(False)
            actions["select_all"].trigger()
        else:
            self.go_to_match(-1 if held & Qt.KeyboardModifier.ShiftModifier else 1)
        return True

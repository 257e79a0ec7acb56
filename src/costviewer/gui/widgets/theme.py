"""Light or dark, as the widgets' palette."""

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPainter, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from costviewer.present.themes import DARK, LIGHT, Theme

_SETTING = "window/theme"
CHOICES = ("system", "light", "dark")


def current() -> Theme:
    return DARK if QGuiApplication.palette().base().color().lightness() < 128 else LIGHT


def _apply(choice: str) -> None:
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if choice == "dark" or (choice == "system" and system_is_dark) else LIGHT
    palette, role = QPalette(QColor(theme.window), QColor(theme.window)), QPalette.ColorRole
    for colour, roles in (
        (theme.paper, (role.Base, role.ToolTipBase)),
        (theme.frame, (role.AlternateBase,)),
        (theme.ink, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (theme.faint, (role.PlaceholderText,)),
        (theme.accent, (role.Link, role.Accent)),
        ("#2f62a8" if theme.is_dark else "#cfe1fb", (role.Highlight,)),
        (theme.ink, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.line))
    QApplication.setPalette(palette)
    # Fusion outlines a menu in a darker shade of its window, which is lost on a dark one.
    if theme.is_dark:
        palette.setColor(role.Window, QColor(theme.faint))
        palette.setColor(role.Base, QColor(theme.window).lighter(125))
    QApplication.setPalette(palette, "QMenu")  # type: ignore[arg-type]


def ink_icons(widget: QWidget, *names: str) -> None:
    """Qt's own arrows and crosses are black in any theme. `names` are of their buttons."""
    for button in filter(None, (widget.findChild(QAbstractButton, name) for name in names)):
        with QPainter(pixmap := button.icon().pixmap(32, 32)) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), QColor(current().ink))
        button.setIcon(pixmap)


class ThemeChoice(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.choice = str(QSettings().value(_SETTING, "system"))
        self._follow()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow)

    def choose(self, choice: str) -> None:
        self.choice = choice
        QSettings().setValue(_SETTING, choice)
        self._follow()

    def _follow(self) -> None:
        _apply(self.choice)
        self.changed.emit()

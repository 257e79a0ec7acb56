"""One fixture owns the window, its settings and its teardown."""

import os

import pytest

from costviewer.gui.fileio import autosave

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from gui_driver import Driver
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication

from costviewer.gui.shell.window import Window


@pytest.fixture
def new_app(qtbot, qapp, tmp_path, monkeypatch):
    """Starts windows that share their settings and recovery files, as a user's runs do."""
    qapp.setOrganizationName("costviewer-tests")
    qapp.setStyle("Fusion")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "set"))
    monkeypatch.setattr(autosave, "recovery_folder", lambda: tmp_path / "recovery")
    drivers = []

    def start(**options):
        drivers.append(Driver(Window(**options), qtbot, tmp_path, monkeypatch))
        return drivers[-1]

    yield start
    unanswered = [answer for driver in drivers for answer in driver.answers]
    for driver in drivers:
        driver.quit()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not unanswered, "a question that was expected was never asked"
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def app(new_app):
    return new_app()

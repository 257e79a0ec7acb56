"""Asks for a file to open or to write, in the folder that was last used."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QLineEdit, QTreeView, QWidget

from costviewer.gui.widgets import theme

_LAST_FOLDER = "files/folder"


def _folder() -> str:
    return str(QSettings().value(_LAST_FOLDER, ""))


def _chosen(dialog: QFileDialog) -> list[Path]:
    theme.ink_icons(dialog, "backButton", "forwardButton", "toParentButton")
    line, listing = dialog.findChild(QLineEdit, "fileNameEdit"), dialog.findChild(QTreeView)
    if line and listing:
        # Qt selects each folder that a typed path passes through, and may answer with that one.
        line.textEdited.connect(listing.clearSelection)
    paths = list(map(Path, dialog.selectedFiles())) if dialog.exec() else []
    dialog.deleteLater()
    if paths:
        QSettings().setValue(_LAST_FOLDER, str(paths[0].parent))
    return paths


def files_to_open(parent: QWidget, title: str) -> list[Path]:
    """With no filter, as TensorFlow writes some files with no ending."""
    dialog = QFileDialog(parent, title.rstrip("…"), _folder())
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    return _chosen(dialog)


def file_to_open(parent: QWidget, title: str) -> Path | None:
    return next(iter(files_to_open(parent, title)), None)


def folder_to_open(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, _folder())
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return next(iter(_chosen(dialog)), None)


def file_to_save(
    parent: QWidget, title: str, suggested: Path, endings: Mapping[str, str]
) -> Path | None:
    """`endings` has a description for each. The chosen one is added to a name that has none."""
    filters = {f"{text} (*{ending})": ending for ending, text in endings.items()}
    dialog = QFileDialog(
        parent, title, str(suggested if suggested.is_absolute() else _folder() / suggested)
    )
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(filters))
    first = next(
        (name for name, ending in filters.items() if suggested.name.endswith(ending)),
        next(iter(filters)),
    )
    dialog.selectNameFilter(first)
    dialog.setDefaultSuffix(filters[first])
    typed = [suggested.name]

    def follow(chosen: str) -> None:
        """Qt swaps only the last part of an ending such as .pb.gz."""
        dialog.setDefaultSuffix(filters[chosen])
        if line:
            stems = (typed[0].removesuffix(ending) for ending in (*endings, Path(typed[0]).suffix))
            line.setText(typed[0] and min(stems, key=len) + filters[chosen])

    if line := dialog.findChild(QLineEdit, "fileNameEdit"):
        line.textEdited.connect(lambda text: typed.insert(0, text))
    dialog.filterSelected.connect(follow)
    return next(iter(_chosen(dialog)), None)

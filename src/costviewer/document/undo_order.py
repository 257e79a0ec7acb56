"""Undo across a file and those attached to it, each of which has its own history."""

from costviewer.document.open_file import OpenFile


class UndoOrder:
    """The file that was edited last is the first to be undone."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._edited: list[OpenFile] = []
        self._undone: list[OpenFile] = []

    def record(self, file: OpenFile) -> None:
        self._edited.append(file)
        self._undone.clear()

    def _latest_first(self, journal: list[OpenFile]) -> list[OpenFile]:
        files = [self._file, *self._file.attached]
        return [file for file in (*reversed(journal), *files) if file in files]

    def to_undo(self) -> OpenFile | None:
        return next((f for f in self._latest_first(self._edited) if f.history.last_done), None)

    def to_redo(self) -> OpenFile | None:
        return next((f for f in self._latest_first(self._undone) if f.history.next_undone), None)

    def undo(self) -> None:
        if file := self.to_undo():
            del self._edited[-1:]
            self._undone.append(file)
            file.go_to(file.history.position - 1)

    def redo(self) -> None:
        if file := self.to_redo():
            del self._undone[-1:]
            self._edited.append(file)
            file.go_to(file.history.position + 1)

"""Unsaved edits, kept where the next start finds them after a crash.

A recovery file is a zip archive. In version 1, `about.json` has `version`, `kind`, `name`, `path`
(or null), `part` (from 1, or null) and `sha256` (of the file that was edited), and `message.pb`
has the edited message.
"""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from costviewer.builder.changes import Packed, stored
from costviewer.document.open_file import OpenFile
from costviewer.document.opening import open_path
from costviewer.errors import Error
from costviewer.files.form import Form, Syntax
from costviewer.files.reading import Loaded
from costviewer.files.writing import write_atomically
from costviewer.kinds.table import kind_named

VERSION = 1
SUFFIX = ".recovery"


@dataclass(frozen=True)
class Snapshot:
    """Taken at once, so that it can be written while editing goes on."""

    about: dict[str, Any]
    message: bytes
    original: bytes

    @classmethod
    def of(cls, file: OpenFile) -> "Snapshot":
        storage = file.storage
        about = {
            "version": VERSION,
            "kind": file.kind.name,
            "name": file.name,
            "path": storage.path and str(storage.path),
            "part": storage.part + 1 if len(storage.parts) > 1 else None,
        }
        return cls(about, file.message.SerializeToString(), storage.raw)

    def write(self, path: Path) -> None:
        about = {**self.about, "sha256": hashlib.sha256(self.original).hexdigest()}
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr("about.json", json.dumps(about))
            archive.writestr("message.pb", self.message)
        write_atomically(path, data.getvalue())


_DAMAGED_ZIP = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_DAMAGE = (*_DAMAGED_ZIP, KeyError, TypeError, ValueError, DecodeError)


def about(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            found: dict[str, Any] = json.loads(archive.read("about.json"))
        if found["version"] > VERSION:
            raise Error(f"{path}: a newer costviewer wrote it; open it with that one")
    except _DAMAGE:
        raise Error(f"{path}: the recovery file is damaged") from None
    return found


def restore(path: Path) -> OpenFile:
    """The edits as one step on top of their file or, if that has changed, as a new file."""
    facts = about(path)
    try:
        with zipfile.ZipFile(path) as archive:
            content = archive.read("message.pb")
        kind = kind_named(facts["kind"])
        kind.message_type.FromString(content)
        file = _original(facts)
        name = f"{facts['name']} (recovered)"
    except _DAMAGE:
        raise Error(f"{path}: the recovery file is damaged") from None
    file = file or OpenFile(Loaded(kind, kind.message_type(), Form(Syntax.BINARY), b""), None, name)
    with file.edit("Recover unsaved edits") as editors:
        editors(None).transaction.change((), stored(file.message), Packed(content))
    return file


def _original(facts: dict[str, Any]) -> OpenFile | None:
    try:
        file = (
            open_path(Path(facts["path"]), facts["kind"], facts["part"]) if facts["path"] else None
        )
    except Error:
        return None
    return (
        file if file and hashlib.sha256(file.storage.raw).hexdigest() == facts["sha256"] else None
    )

"""Unsaved edits, kept where the next start finds them after a crash.

docs/editing.md defines the format.
"""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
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
    def of(cls, file: OpenFile, owner: OpenFile | None = None) -> "Snapshot":
        """`owner` is the file that it is attached to, or itself."""
        storage, owner = file.storage, owner or file
        beside = {"owner": owner, "costs": owner.costs, "devices": owner.devices}
        about = {
            "version": VERSION,
            "kind": file.kind.name,
            "name": file.name,
            "path": storage.path and str(storage.path),
            "part": storage.part + 1 if len(storage.parts) > 1 else None,
            **{
                role: str(other.storage.path)
                for role, other in beside.items()
                if other and other is not file and other.storage.path
            },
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
    return file if "owner" in facts else _with_attachments(file, facts)


def owner_of(path: Path, open_files: Iterable[OpenFile]) -> OpenFile | None:
    """The graph that recovered devices were attached to: one that is open, or else from disk."""
    facts = about(path)
    if not isinstance(owner := facts.get("owner"), str):
        return None
    known = next((file for file in open_files if file.storage.path == Path(owner)), None)
    try:
        return known or _with_attachments(open_path(Path(owner)), facts)
    except Error:
        return None


def _with_attachments(file: OpenFile, facts: dict[str, Any]) -> OpenFile:
    """One that can no longer be opened is left off. It held none of these edits."""
    for role, attach in (("costs", file.attach_costs), ("devices", file.attach_devices)):
        with suppress(Error):
            if isinstance(facts.get(role), str):
                attach(open_path(Path(facts[role])))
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

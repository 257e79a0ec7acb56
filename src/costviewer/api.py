"""The Python interface. Everything public here is kept in later releases."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx as nx

from costviewer.document import saving
from costviewer.document.edit import Edit
from costviewer.document.open_file import OpenFile
from costviewer.document.opening import open_path
from costviewer.errors import Error
from costviewer.reports import data, exchange

PathLike = str | os.PathLike[str]


class Document:
    """An open file. `costviewer.open` and `costviewer.capture` make one."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file

    def __repr__(self) -> str:
        return f"<costviewer {self.kind} {self._file.name!r}, {len(self._file.graph())} nodes>"

    @property
    def kind(self) -> str:
        """What the file holds, as `--kind` names it."""
        return self._file.kind.name

    @property
    def message(self) -> Any:
        """The protobuf message, to read. Change it only through `edit`."""
        return self._file.message

    @property
    def modified(self) -> bool:
        """Whether there are edits that are not saved."""
        return self._file.modified

    @contextmanager
    def edit(self, title: str = "Edit") -> Iterator[Edit]:
        """One undo step. If the block raises, nothing is changed."""
        with self._file.edit(title) as editors:
            yield Edit(editors)

    def undo(self) -> None:
        """Take back the last edit, if there is one."""
        self._file.go_to(self._file.history.position - 1)

    def redo(self) -> None:
        """Make the last undone edit again, if there is one."""
        self._file.go_to(self._file.history.position + 1)

    def save(self, path: PathLike | None = None, *, force: bool = False) -> None:
        """Save to the open file, or to `path`, whose ending may ask for another encoding.

        A save that would destroy something for good raises `Error`: comments or unknown fields of
        the open file, or changes that another program made to it. One that only leaves something
        out of a copy, or that TensorFlow would not load, gives a warning. `force` skips both.
        """
        plan = self._file.storage.plan(None if path is None else Path(path))
        if not force:
            risks = saving.risks(self._file, plan)
            if risks and plan.in_place:
                raise Error(f"{plan.path}: not saved. {' '.join(risks)} Pass force=True to save.")
            for sentence in risks + saving.refusal(self._file, plan):
                warnings.warn(f"{plan.path}: {sentence}", stacklevel=2)
        saving.save(self._file, plan)

    def to_networkx(self) -> "nx.MultiDiGraph[str]":
        """The graph, keyed by name, with costs as attributes."""
        return exchange.to_networkx(self._file.graph())

    def report(
        self, metric: str | None = None, *, by: str = "node", top: int | None = 20, depth: int = 1
    ) -> dict[str, Any]:
        """What `costviewer report --format json` prints. `top=None` gives every row."""
        return data.report(self._file, metric, by, top, depth)

    def check(self) -> dict[str, Any]:
        """What `costviewer check --format json` prints."""
        return data.check(self._file)

    def diff(
        self, old: "Document | None" = None, metric: str | None = None, *, top: int | None = 20
    ) -> dict[str, Any]:
        """What `costviewer diff --format json` prints, against `old` or else the saved file."""
        before = self._file.saved_graph() if old is None else old._file.graph()
        return data.diff(before, self._file.graph(), metric, top)


def open(
    path: PathLike,
    *,
    kind: str | None = None,
    part: int | None = None,
    costs: PathLike | None = None,
    devices: PathLike | None = None,
) -> Document:
    """Open a file of any kind and encoding. Raises `Error`, with the cause, if that fails."""
    file = open_path(Path(path), kind, part)
    if costs is not None:
        file.attach_costs(open_path(Path(costs)))
    if devices is not None:
        file.attach_devices(open_path(Path(devices)))
    return Document(file)

"""Builders that know they are inside a graph, so that references follow their edits."""

from typing import TYPE_CHECKING, Any, Self

from google.protobuf.message import Message

from costviewer import arguments
from costviewer.builder.builder import Builder
from costviewer.builder.values import checked
from costviewer.graph.model import Path

if TYPE_CHECKING:
    from costviewer.kinds.editor import Editor


class GraphBuilder(Builder):
    """Tells its editor when a list's entries shift, as ports, aliases and counts depend on them."""

    def __init__(self, editor: "Editor", path: Path) -> None:
        super().__init__(editor.transaction, path)
        self._editor = editor

    def add(self, field: str, value: Any) -> Self:
        shifts = len(self._transaction.shifts)
        return super().add(field, value)._announce(shifts)

    def remove_item(self, field: str, key: Any) -> Self:
        shifts = len(self._transaction.shifts)
        return super().remove_item(field, key)._announce(shifts)

    def move_item(self, field: str, index: int, to: int) -> Self:
        shifts = len(self._transaction.shifts)
        return super().move_item(field, index, to)._announce(shifts)

    def _announce(self, since: int) -> Self:
        for shift in self._transaction.shifts[since:]:
            self._editor.entries_shifted(shift)
        return self

    def _builder_at(self, path: Path) -> Builder:
        return self._editor.at(path)


class NodeBuilder(GraphBuilder):
    """Edits one node. A source is written `name`, `name:1` or, for a control edge, `^name`."""

    def set(self, field: str, value: Any) -> Self:
        """Set a field. References follow a new name or id."""
        if arguments.text("field", field) == "name":
            return self.rename(checked(self._field(field), value))
        if field == self._editor.id_field:
            self._editor.renumber(self._node, checked(self._field(field), value))
            return self
        return super().set(field, value)

    def rename(self, name: str) -> Self:
        """Give the node a name that no other has. References follow."""
        self._editor.rename(self._node, arguments.text("name", name))
        return self

    def remove(self, *, join: bool = False) -> None:
        """Remove the node and references to it. With `join`, consumers read its first input."""
        self._editor.remove([self._node], join)

    def duplicate(self, name: str | None = None) -> "NodeBuilder":
        """Add a copy that has the same inputs and no consumers."""
        editor = self._editor
        name = editor.free_name(f"{self.get('name')}_copy") if name is None else name
        return NodeBuilder(editor, editor.duplicate(self._path, name))

    def connect(self, source: str, *, allow_cycle: bool = False) -> Self:
        """Add an input."""
        found = self._editor.source(arguments.text("source", source))
        self._editor.connect(self._node, found, None, allow_cycle)
        return self

    def disconnect(self, source: str) -> Self:
        """Remove inputs: for a bare name all from that node, else those that match."""
        any_edge = arguments.text("source", source) in self._editor.structure.index
        self._editor.disconnect(self._node, self._editor.source(source), any_edge)
        return self

    def _assign(self, message: Message) -> None:
        for field in filter(None, ("name", self._editor.id_field)):
            self.set(field, getattr(message, field))
        super()._assign(message)

    @property
    def _node(self) -> int:
        return self._editor.node_at(self._path)

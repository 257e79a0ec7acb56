"""What nodes were called before they were renamed."""

from collections.abc import Iterable

from costviewer.builder.changes import Change
from costviewer.graph.model import Path, Structure


class FormerNames:
    """Kept apart for each list of nodes, as a function's node may be named like the graph's."""

    def __init__(self) -> None:
        self._by_list: dict[Path, dict[str, str]] = {}

    def follow(self, changes: Iterable[Change]) -> None:
        for path, old, new in changes:
            if isinstance(old, str) and path[-1:] == ("name",) and isinstance(new, str):
                names = self._by_list.setdefault(path[:-2], {})
                if (former := names.pop(old, old)) != new:
                    names[new] = former

    def within(self, *structures: Structure) -> dict[str, str]:
        """Each new name in these graphs, with the former one."""
        lists = (
            self._by_list.get(listed.path, {}) for each in structures for listed in each.node_lists
        )
        return {new: former for names in lists for new, former in names.items()}

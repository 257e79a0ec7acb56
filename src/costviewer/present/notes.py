"""Short notes: why a figure is missing or may be wrong, and what a search found."""

from costviewer.document.open_file import OpenFile
from costviewer.graph.metrics import RECORDED, TIME, Metric
from costviewer.graph.model import Graph
from costviewer.graph.units import counted
from costviewer.session.tab import Tab

ANALYSING = "Analysing…"


def why_no_values(file: OpenFile, metric: Metric) -> str:
    graph = file.graph()
    if not graph.column(TIME.key) and metric.unit is TIME.unit:
        return file.kind.no_costs
    held = ", ".join(key for key in RECORDED if graph.column(key))
    return f"The file has no {metric.key}; it has {held}." if held else file.kind.no_costs


def cautions(file: OpenFile) -> list[str]:
    """Why the figures may be wrong."""
    damaged = [each for each in (file, *file.attached) if each.storage.damage]
    return [f"{each.name}: {each.storage.damage}" for each in damaged] + negatives(file.graph())


def negatives(graph: Graph) -> list[str]:
    counts = {key: int((column.values < 0).sum()) for key, column in graph.costs.items()}
    return [
        f"{key} is negative in {counted(count, 'node')}, which lowers the sums."
        for key, count in counts.items()
        if count
    ]


def match_text(tab: Tab) -> str:
    if (matches := tab.query.matches) is None:
        return ""
    if not len(matches) and "op:" in tab.query.text and not any(tab.graph.ops.names):
        return "This file names no ops"
    place = tab.query.place_of(tab.selection.node)
    return f"{len(matches):,} found" if place is None else f"{place + 1:,} of {len(matches):,}"

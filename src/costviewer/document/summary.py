"""A file's headline facts, as the summary shows them."""

from collections.abc import Iterator, Mapping

from costviewer.analysis.analyses import FIGURES, Analyses
from costviewer.document.open_file import OpenFile
from costviewer.graph.metrics import METRICS, TIME
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.units import counted, readable, relative_change, signed

Figures = Mapping[str, int | None]


def figure_text(key: str, now: Figures, saved: Figures | None, brief: bool = False) -> str:
    """With its change against the saved file, if there is one to compare with."""
    value, unit = now[key] or 0, FIGURES[key].unit
    if saved is None:
        return readable(value, unit)
    before = saved[key] or 0
    amount = "" if brief or before == value else f"{signed(value - before, unit)}, "
    return f"{readable(value, unit)} ({amount}{relative_change(before, value)})"


def telling_figures(analyses: Analyses, saved: Figures | None) -> list[str]:
    """The keys of those worth showing. With one device, the busiest is just the total."""
    now, several = analyses.figures, sum(map(bool, analyses.traffic.loads)) > 1
    return [
        key
        for key in FIGURES
        if (now[key] or (saved and saved[key])) and (several or key != "busiest_device")
    ]


def figure_lines(analyses: Analyses, saved: Figures | None) -> Iterator[tuple[str, str]]:
    now = analyses.figures
    for key in telling_figures(analyses, saved):
        which = f"{analyses.busiest_device}, " if key == "busiest_device" and now[key] else ""
        about = "about " if key == "peak_memory" else ""
        yield FIGURES[key].title, which + about + figure_text(key, now, saved)


def field_sums(graph: Graph) -> Iterator[tuple[str, str]]:
    for key, metric in METRICS.items():
        if metric is not TIME and (column := graph.column(key)):
            yield metric.title, readable(column.total, metric.unit)


def file_lines(file: OpenFile, function: str | None) -> Iterator[tuple[str, str]]:
    graph, storage = file.graph(function), file.storage
    yield "Kind", f"{file.kind.title} ({storage.form})"
    if storage.damage:
        yield "Damaged", storage.damage
    if len(storage.parts) > 1:
        yield (
            "Part",
            f"{storage.part + 1} of {len(storage.parts)}: {storage.parts[storage.part].title}",
        )
    if file.kind.topology is None:
        data, control = (graph.count_edges(kind) for kind in (EdgeKind.DATA, EdgeKind.CONTROL))
        yield "Nodes", f"{len(graph):,}"
        yield "Edges", f"{data:,} data, {control:,} control"
    yield from file.kind.facts(file.message)
    if graph.column(TIME.key):
        yield "Times from", graph.time_source
    elif not file.costs:
        yield "No times", file.kind.no_costs
    if graph.inaccurate:
        yield "Inaccurate", f"{counted(len(graph.inaccurate), 'estimate')}, marked ≈"
    if file.costs and (match := file.match(function)):
        yield "Costs", f"{file.costs.name}: {match.describe(file.costs.own_graph())}"
    if topology := file.topology:
        source = f"{file.devices.name}{'*' * file.devices.modified}: " if file.devices else ""
        yield (
            "Devices",
            f"{source}{len(topology.devices):,}, with {counted(len(topology.links), 'link')}",
        )
    if storage.dropped:
        yield "Not kept", f"Saving an edit leaves out {' and '.join(storage.dropped)}."

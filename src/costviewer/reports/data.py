"""Reports as plain data: what `--format json` prints. These keys are public."""

import math
from typing import Any

import numpy as np

from costviewer.analysis.analyses import Analyses
from costviewer.analysis.comparison import Comparison
from costviewer.analysis.critical_path import values_of
from costviewer.analysis.rollups import ROLLUPS, labels_by, ranking, rollup
from costviewer.analysis.traffic import Traffic
from costviewer.builder.changes import follow
from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.graph.columns import Column
from costviewer.graph.metrics import METRICS, OUTPUT, TIME, Metric, metric_named
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.units import counted

Data = dict[str, Any]
_LARGEST_TENSORS = 10


def chosen_metric(graph: Graph, key: str | None) -> Metric:
    """By default time, or output size for a graph that has only that."""
    if key is not None:
        return metric_named(key)
    return OUTPUT if not graph.column(TIME.key) and graph.column(OUTPUT.key) else TIME


def why_no_values(file: OpenFile, metric: Metric) -> str:
    graph = file.graph()
    if not graph.column(TIME.key) and metric.unit is TIME.unit:
        return file.kind.no_costs
    held = ", ".join(key for key in METRICS if graph.column(key))
    return f"The file has no {metric.key}; it has {held}." if held else file.kind.no_costs


def aggregated_costs(file: OpenFile) -> list[tuple[str, float]]:
    path = file.adapter().totals_path
    entries = [] if path is None else follow(file.message, path).cost
    # The shortest decimal that is this float32, and not its long expansion as a double.
    return [(entry.dimension, float(str(np.float32(entry.cost)))) for entry in entries]


def cautions(file: OpenFile) -> list[str]:
    """Why the figures may be wrong."""
    damaged = [each for each in (file, *file.attached) if each.storage.damage]
    return [f"{each.name}: {each.storage.damage}" for each in damaged] + _negatives(file.graph())


def _negatives(graph: Graph) -> list[str]:
    counts = {key: int((column.values < 0).sum()) for key, column in graph.costs.items()}
    return [
        f"{key} is negative in {counted(count, 'node')}, which lowers the sums."
        for key, count in counts.items()
        if count
    ]


def _check_top(top: int | None) -> None:
    if top is not None and top < 0:
        raise Error("top can't be negative")


def report(file: OpenFile, metric_key: str | None, by: str, top: int | None, depth: int) -> Data:
    if by not in ROLLUPS:
        raise Error(f"rows can be by {', '.join(ROLLUPS)}, not by “{by}”")
    _check_top(top)
    if depth < 1:
        raise Error("depth must be 1 or more")
    graph = file.graph()
    metric = chosen_metric(graph, metric_key)
    column, analyses = values_of(graph, metric.key), Analyses.of(graph, file.topology)
    data: Data = {
        "kind": file.kind.name,
        "nodes": len(graph),
        "data_edges": graph.count_edges(EdgeKind.DATA),
        "control_edges": graph.count_edges(EdgeKind.CONTROL),
        "metric": metric.key,
        "total": column.total if column and metric.additive else None,
        "rows": _rows(graph, column, metric, by, top, depth),
        "time_source": graph.time_source if graph.column(TIME.key) else None,
        "critical_path": analyses.figures["critical_path"],
        "peak_memory": analyses.figures["peak_memory"],
        "memory": memory_by_device(analyses),
        "memory_method": analyses.memory.method if analyses.memory else None,
        "aggregated_costs": [
            {"dimension": dimension, "cost": cost if math.isfinite(cost) else None}
            for dimension, cost in aggregated_costs(file)
        ],
        **_traffic(analyses.traffic, top),
        "critical_path_nodes": critical_nodes(analyses),
        "notes": [] if column else [why_no_values(file, metric)],
    }
    data["notes"] += cautions(file)
    if file.costs and (match := file.match()):
        data["matched_nodes"] = int((match.measured >= 0).sum())
        data["matched_share"] = match.share(file.costs.own_graph())
        data["notes"].append(
            f"Costs from {file.costs.name}: {match.describe(file.costs.own_graph())}."
        )
    if analyses.memory and analyses.memory.spoiled:
        data["notes"].append(
            "Eager code spoiled the recorded output sizes; peak memory is from shape × type."
        )
    if analyses.traffic.topology.derived:
        data["notes"].append("Link strengths are derived from nvidia-smi's link types.")
    return data


def _rows(
    graph: Graph, column: Column | None, metric: Metric, by: str, top: int | None, depth: int
) -> list[Data]:
    total = column.total if column and metric.additive else 0

    def row(name: str, value: int | None) -> Data:
        return {
            "name": name,
            "value": value,
            "share": value / total if total and value is not None else None,
        }

    if by == "node":
        if column is None:
            return []
        nodes = ranking(column, np.flatnonzero(column.known), metric.additive)
        return [row(graph.names[node], column[node]) for node in nodes[:top].tolist()]
    rolled = rollup(graph, column, labels_by(graph, by, depth), metric.additive)
    rows = zip(rolled.names[:top], rolled.values, rolled.counts, strict=False)
    return [{**row(name, value), "nodes": count} for name, value, count in rows]


def critical_nodes(analyses: Analyses) -> list[str]:
    path = analyses.critical_path
    return [analyses.graph.names[node] for node in path.nodes.tolist()] if path else []


def memory_by_device(analyses: Analyses) -> list[Data]:
    names, memory = analyses.graph.names, analyses.memory
    if memory is None:
        return []
    return [
        {
            "device": device.device,
            "peak": device.peak,
            "node": names[device.peak_node],
            "tensors": [
                {"name": f"{names[producer]}:{port}", "bytes": size}
                for producer, port, size in memory.alive(device.peak_node)[:_LARGEST_TENSORS]
            ],
        }
        for device in memory.devices
    ]


def _traffic(traffic: Traffic, top: int | None) -> Data:
    return {
        "transfers": len(traffic.transfers),
        "transfer_bytes": traffic.total_bytes,
        "transfer_rows": [
            {
                "tensor": transfer.tensor,
                "bytes": transfer.size,
                "source": str(traffic.devices[transfer.source].name),
                "target": str(traffic.devices[transfer.target].name),
                "type": transfer.link.type if transfer.link else None,
                "strength": transfer.link.strength if transfer.link else None,
                "unlinked": transfer.unlinked,
            }
            for transfer in traffic.transfers[:top]
        ],
        "devices": [str(device.name) for device in traffic.devices],
        "links": [
            {
                "source": str(link.source),
                "target": str(link.target),
                "type": link.type,
                "strength": link.strength,
            }
            for link in traffic.topology.links
        ],
    }


def check(file: OpenFile) -> Data:
    problems = [problem for each in (file, file.devices) if each for problem in each.problems()]
    return {
        "problems": [
            {
                "severity": p.severity,
                "node": p.node_name,
                "message": p.message,
                "function": p.function,
            }
            for p in problems
        ]
    }


def figure_changes(old: Graph, new: Graph) -> Data:
    before, after = Analyses.of(old, None).figures, Analyses.of(new, None).figures
    return {key: {"old": before[key], "new": after[key]} for key in before}


def diff(old: Graph, new: Graph, metric_key: str | None, top: int | None) -> Data:
    _check_top(top)
    metric, comparison = chosen_metric(new, metric_key), Comparison.of(old, new)
    before, after = values_of(old, metric.key), values_of(new, metric.key)
    changes, names = comparison.changes(before, after), comparison.names
    lacking = [which for which, column in (("old", before), ("new", after)) if not column]
    return {
        "metric": metric.key,
        "old_total": before.total if before and metric.additive else None,
        "new_total": after.total if after and metric.additive else None,
        "added": [names[node] for node in comparison.added],
        "removed": [names[node] for node in comparison.removed],
        "rows": [
            {
                "name": names[node],
                "old": changes.old[node],
                "new": changes.new[node],
                "change": changes.change[node],
            }
            for node in changes.largest()[:top].tolist()
        ],
        "figures": figure_changes(old, new),
        "notes": [
            *filter(None, [comparison.note]),
            *(f"The {which} file has no {metric.key}." for which in lacking),
            *(f"In the old file, {sentence}" for sentence in _negatives(old)),
            *(f"In the new file, {sentence}" for sentence in _negatives(new)),
        ],
    }

"""The graph with its costs, for other programs: NetworkX, GraphML and DOT."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import networkx as nx

from costviewer.export.source import Source
from costviewer.graph.metrics import RECORDED
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.text import printable

Attributes = dict[str, Any]


def _keys(graph: Graph, as_text: Callable[[str], str]) -> list[str]:
    """Names, with `#2` and so on after those that repeat, as `_SOURCE` does in each partition."""
    names = list(map(as_text, graph.names))
    taken, seen, keys = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}#{seen[name]}" in taken:
            seen[name] += 1
        keys.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return keys


def _nodes(graph: Graph, as_text: Callable[[str], str]) -> Iterator[Attributes]:
    columns = {key: column for key in RECORDED if (column := graph.column(key))}
    for node, name in enumerate(graph.names):
        texts = {"name": name, "op": graph.ops[node], "device": graph.devices[node]}
        values = {key: column[node] for key, column in columns.items() if column.known[node]}
        yield {key: as_text(text) for key, text in texts.items() if text} | values


def _edges(graph: Graph) -> Iterator[tuple[int, int, Attributes]]:
    rows = zip(graph.edges.rows().tolist(), graph.edge_bytes.tolist(), strict=True)
    for (source, target, port, _, kind), size in rows:
        attributes: Attributes = {"kind": EdgeKind(kind).name.lower()}
        attributes |= {"port": port} if kind == EdgeKind.DATA else {}
        yield source, target, attributes | ({"bytes": size} if size >= 0 else {})


def to_networkx(graph: Graph, as_text: Callable[[str], str] = str) -> "nx.MultiDiGraph[str]":
    keys = _keys(graph, as_text)
    result: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    result.add_nodes_from(zip(keys, _nodes(graph, as_text), strict=True))
    result.add_edges_from((keys[a], keys[b], attributes) for a, b, attributes in _edges(graph))
    return result


def graphml(source: Source) -> bytes:
    data = io.BytesIO()
    nx.write_graphml_xml(to_networkx(source.analyses.graph, printable), data, named_key_ids=True)
    return data.getvalue()


def _dot_text(value: Any) -> str:
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _dot_list(attributes: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_dot_text(value)}" for key, value in attributes.items())


def dot(exported: Source) -> bytes:
    graph = exported.analyses.graph
    keys = _keys(graph, printable)
    lines = ["digraph {", "  node [shape=box];"]
    for key, attributes in zip(keys, _nodes(graph, printable), strict=True):
        # Graphviz reads `&lt;` in a label as an entity.
        label = {"label": key.replace("&", "&amp;")}
        lines.append(f"  {_dot_text(key)} [{_dot_list(label | attributes)}];")
    for source, target, attributes in _edges(graph):
        style = {} if attributes["kind"] == "data" else {"style": "dashed"}
        ends = f"{_dot_text(keys[source])} -> {_dot_text(keys[target])}"
        lines.append(f"  {ends} [{_dot_list(attributes | style)}];")
    return "\n".join([*lines, "}\n"]).encode()

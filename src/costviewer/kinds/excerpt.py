"""Some nodes of a graph as a message of their own, to paste or to save."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from costviewer.errors import Error
from costviewer.graph.arrays import Ints
from costviewer.graph.model import EdgeKind, Graph


class Excerpt(NamedTuple):
    # The name of the kind whose message it is.
    kind: str
    message: Any
    # The nodes that stand for what was left behind, each with that: `name`, `name:1` or `^name`.
    stand_ins: Mapping[str, str]


class Input(NamedTuple):
    kind: int
    slot: int
    source: int
    port: int


def free_names(wanted: Iterable[str], taken: Collection[str] = ()) -> list[str]:
    """All different. A name that is free stays as it is."""
    wanted, found = list(wanted), list[str]()
    reserved, given, numbers = {*taken, *wanted}, set(taken), defaultdict[str, int](lambda: 1)
    for stem in wanted:
        name = stem
        while name in (given if name == stem else reserved):
            numbers[stem] += 1
            name = f"{stem}_{numbers[stem]}"
        reserved.add(name)
        given.add(name)
        found.append(name)
    return found


def inputs_of(graph: Graph, nodes: Ints, stands_alone: bool) -> dict[int, list[Input]]:
    """Of each operation among these, in the file's order. Data inputs come first.

    What `stands_alone` waits for nothing that is left behind.
    """
    edges, operations = graph.edges, graph.structure.operations
    chosen = np.isin(np.arange(len(graph)), nodes) & operations
    if not chosen.any():
        raise Error("there is no operation among them")
    kept = chosen[edges.target] & operations[edges.source] & (edges.kind != EdgeKind.TRANSFER)
    if stands_alone:
        kept &= chosen[edges.source] | (edges.kind == EdgeKind.DATA)
    found: dict[int, list[Input]] = {node: [] for node in np.flatnonzero(chosen).tolist()}
    for source, target, port, slot, kind in edges.rows()[kept].tolist():
        found[target].append(Input(kind, slot, source, port))
    return {node: sorted(inputs) for node, inputs in found.items()}


def left_behind(inputs: Mapping[int, list[Input]]) -> dict[int, bool]:
    """The other nodes that these need, each with whether one of its outputs is read."""
    cut = [each for listed in inputs.values() for each in listed if each.source not in inputs]
    read = {each.source for each in cut if each.kind == EdgeKind.DATA}
    return {node: node in read for node in sorted({each.source for each in cut})}

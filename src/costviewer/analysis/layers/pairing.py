"""Finds the layers of one build of a model in another, whose automatic suffixes may differ."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from costviewer.analysis.layers.model import Layers, layers
from costviewer.analysis.matching import counterparts
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.model import Graph

_SUFFIX = re.compile(r"_(\d{1,9})(?=/|$)")
# The name of an optimiser's slot has those of the model and the layer in it.
_COUNTERS = re.compile(r"_\d+")
_TOP_COUNTER = re.compile(r"^([^/]+?)_\d+(?=/)")
# Any pair is better than none. Then equal parameters count, the output, what is before, the name.
_PAIR, _LIKENESS = 4, np.array([3, 2, 1, 1])


def _stems(found: Layers) -> list[str]:
    """Keras counts each class by itself, so only layers of one stem can be the same."""
    names = zip(found.names, found.scopes, strict=True)
    return [
        "" if scope and scope == found.model else _SUFFIX.sub("", name) for name, scope in names
    ]


def _by_stem(found: Layers) -> dict[str, list[int]]:
    """In the order in which they were made."""
    rows, stems = dict[str, list[int]](), _stems(found)
    counters = [
        [int(n[1]) if (n := _SUFFIX.search(part)) else 0 for part in name.split("/")]
        for name in found.names
    ]
    for row in sorted(range(len(found)), key=counters.__getitem__):
        rows.setdefault(stems[row], []).append(row)
    return rows


def _traits(found: Layers) -> Ints:
    before = [None, *zip(_stems(found), found.parameters, strict=True)]
    rows = zip(found.parameters, found.outputs, before, found.names, strict=False)
    return ints(hash(trait) for row in rows for trait in row).reshape(-1, len(_LIKENESS))


def _aligned(old: Ints, new: Ints) -> Iterator[tuple[int, int]]:
    """The most alike pairs of these traits that keep the order."""
    best = np.zeros((len(old) + 1, len(new) + 1), np.int32)
    for place, traits in enumerate(old):
        paired = best[place, :-1] + _PAIR + (new == traits) @ _LIKENESS
        best[place + 1, 1:] = np.maximum.accumulate(np.maximum(best[place, 1:], paired))
    a, b = len(old), len(new)
    while a and b:
        if best[a, b] == best[a - 1, b]:
            a -= 1
        elif best[a, b] == best[a, b - 1]:
            b -= 1
        else:
            a, b = a - 1, b - 1
            yield a, b


def paired_layers(old: Layers, new: Layers) -> Ints:
    """For each new row, the old one, or -1."""
    in_old, old_rows, old_traits, new_traits = (
        np.full(len(new), -1),
        _by_stem(old),
        _traits(old),
        _traits(new),
    )
    for stem, rows in _by_stem(new).items():
        others = old_rows.get(stem, [])
        for a, b in _aligned(old_traits[ints(others)], new_traits[ints(rows)]):
            in_old[rows[b]] = others[a]
    return in_old


def _by_name(new: Sequence[str], old: Sequence[str]) -> Ints:
    """A second optimiser or loss in one process has a counter, though the layers have none."""
    found = counterparts(new, old)
    new_left, old_left = np.flatnonzero(found < 0), np.setdiff1d(np.arange(len(old)), found)
    plain = (
        [_TOP_COUNTER.sub(r"\1", names[node]) for node in left.tolist()]
        for names, left in ((new, new_left), (old, old_left))
    )
    found[new_left] = np.append(old_left, -1)[counterparts(*plain)]
    return found


def paired_nodes(old: Graph, new: Graph) -> Ints:
    """For each new node, the old one, or -1: by name, unless layers have other names now."""
    before, after = layers(old), layers(new)
    in_old = paired_layers(before, after)
    if all(before.scopes[a] == after.scopes[b] for b, a in enumerate(in_old.tolist()) if a >= 0):
        return _by_name(new.names, old.names)

    def keys(graph: Graph, found: Layers, rows: Ints) -> list[str]:
        leaves = (_COUNTERS.sub("", name.rpartition("/")[2]) for name in graph.names)
        return list(map("{} {} {}".format, rows[found.row].tolist(), found.phase.tolist(), leaves))

    unpaired = np.where(in_old < 0, -2 - np.arange(len(after)), in_old)
    old_keys = keys(old, before, np.append(np.arange(len(before)), -1))
    return counterparts(keys(new, after, np.append(unpaired, -1)), old_keys)

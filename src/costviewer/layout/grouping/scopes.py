"""The scope that each node belongs in, which is not always the one that its name says."""

import re
from bisect import bisect_left

import numpy as np

from costviewer.graph.arrays import Floats, Mask
from costviewer.graph.columns import Labels
from costviewer.graph.model import EdgeKind, Graph

# TensorFlow puts these before the names of the nodes that it inlines or rewrites.
_WRAPPERS = re.compile(
    r"(?:(?:ConstantFolding\w*|(?:Stateful)?PartitionedCall|Func|ArithmeticOptimizer|import)/)+(?=.)"
)
_MANY = 12
_CHEAP_SHARE = 0.005
_LONGEST_FEEDER_CHAIN = 3


def _feeders(graph: Graph) -> Mask:
    """Constants, variables, arguments, and the short chains that read them."""
    edges = graph.edges
    data = edges.kind != EdgeKind.CONTROL
    source, target = edges.source[data], edges.target[data]
    inputs = np.bincount(target, minlength=len(graph))
    feeds: Mask = inputs == 0
    for _ in range(_LONGEST_FEEDER_CHAIN):
        feeds[target[feeds[source] & (inputs[target] == 1)]] = True
    return feeds


def _litter(names: list[str], weights: Floats) -> Mask:
    """Many nodes that lie directly in a scope whose work is in its children: `gradients/AddN_7`."""
    scopes = Labels.of(name.rpartition("/")[0] + "/" for name in names)
    own = np.bincount(scopes.codes, weights)
    order = sorted(range(len(own)), key=scopes.names.__getitem__)
    in_order, before = [scopes.names[code] for code in order], np.append(0, np.cumsum(own[order]))
    littered = np.zeros(len(own), bool)
    for code in np.flatnonzero(np.bincount(scopes.codes) >= _MANY).tolist():
        scope = scopes.names[code]
        # "0" is the character after "/".
        below = (
            before[bisect_left(in_order, scope[:-1] + "0")] - before[bisect_left(in_order, scope)]
        )
        littered[code] = own[code] < below / 4
    return littered[scopes.codes]


def scoped_names(graph: Graph, weights: Floats) -> list[str]:
    """Names without wrappers, with loose helpers moved into the scope of what they serve."""
    names = [name[m.end() :] if (m := _WRAPPERS.match(name)) else name for name in graph.names]
    tops = Labels.of(name.partition("/")[0] for name in names).codes
    feeds, unscoped = _feeders(graph), np.array(["/" not in name for name in names], bool)
    works = np.bincount(tops, ~(feeds | unscoped)) > 0
    loose = ~works[tops] | _litter(names, weights)
    loose &= (weights < _CHEAP_SHARE) & graph.structure.operations
    hosts = ~loose & ~unscoped
    if weights[hosts].sum() < 0.5:
        return names
    real, depth = graph.structure.real_edges, graph.structure.flow.depth
    source, target = graph.edges.source[real], graph.edges.target[real]
    is_control = graph.edges.kind[real] == EdgeKind.CONTROL
    host = np.where(hosts, np.arange(len(graph)), -1)
    # A helper joins what reads it. One that ends a chain, such as an update, joins its producer.
    for guest, other, usable in (
        (source, target, ~is_control),
        (target, source, ~feeds[target] & ~feeds[source]),
        (source, target, is_control),
        (target, source, feeds[target] | feeds[source]),
    ):
        edges = np.flatnonzero(loose[guest] & usable)
        distance = np.abs(depth[source[edges]] - depth[target[edges]])
        edges = edges[np.lexsort((distance, is_control[edges]))]
        for _ in range(_LONGEST_FEEDER_CHAIN + 1):
            ready = edges[(host[guest[edges]] < 0) & (host[other[edges]] >= 0)]
            guests, nearest = np.unique(guest[ready], return_index=True)
            host[guests] = host[other[ready[nearest]]]
    for node in np.flatnonzero(loose & (host >= 0)).tolist():
        names[node] = f"{names[host[node]].rpartition('/')[0]}/{names[node].replace('/', '_')}"
    return names

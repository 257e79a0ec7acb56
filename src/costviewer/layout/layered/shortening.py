"""Moves nodes between layers so that the links that will be drawn are short."""

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask, ints, starts_of
from costviewer.layout.layered.links import Links, Pulse, batches

_ROUNDS = 12
_FAR = 1 << 40
# A larger part is too wide to lie beside its use without crossing much.
_LARGEST_LOOSE = 70


def shortened(layer: Ints, links: Links, wanted: Mask, longest: int | None, pulse: Pulse) -> Ints:
    """From the earliest layers. Every link keeps pointing down; only `wanted` ones pull."""
    layer = _sink_feeders(layer, links, wanted, longest or _FAR, pulse)
    layer = layer + _loose_descents(layer, links, wanted, longest or _FAR)
    idle = 0
    for turn in range(2 * _ROUNDS):
        pulse()
        pull = links.weights * (wanted & (links.spans(layer) <= (longest or _FAR)))
        if turn % 2:
            upside_down = Links(links.size, links.lower, links.upper, links.weights)
            step = -_descents(-layer, upside_down, pull)
        else:
            step = _descents(layer, links, pull)
        layer = layer + step
        idle = 0 if step.any() else idle + 1
        if idle == 2:
            break
    return layer


def _sink_feeders(layer: Ints, links: Links, wanted: Mask, longest: int, pulse: Pulse) -> Ints:
    """Lowers constants, variables and what is computed from them alone to their first use."""
    order = np.argsort(layer[links.upper], kind="stable")
    pulling = links.only(order[wanted[order]])
    fan_in, fan_out = pulling.fan_in(), pulling.fan_out()
    # A join of values that are also used elsewhere is held in place by those other uses.
    holds = (fan_in[pulling.lower] > 1) & (fan_out[pulling.upper] > 1)
    held = (np.bincount(pulling.lower[holds], minlength=links.size) > 0).tolist()
    for batch in batches(len(pulling), pulse):
        for upper, lower in zip(
            pulling.upper[batch].tolist(), pulling.lower[batch].tolist(), strict=True
        ):
            if held[upper]:
                held[lower] = True

    bounds = starts_of(links.fan_out()).tolist()
    by_upper = np.argsort(links.upper, kind="stable")
    consumers, pulls = links.lower[by_upper].tolist(), wanted[by_upper].tolist()
    unattached = ((fan_in == 0) & (fan_out == 0) & (links.fan_out() > 0)).tolist()
    depth = layer.tolist()
    upward = np.argsort(-layer, kind="stable")
    for batch in batches(links.size, pulse):
        for node in upward[batch].tolist():
            if held[node]:
                continue
            uses = range(bounds[node], bounds[node + 1])
            if unattached[node] or any(pulls[use] for use in uses):
                depth[node] = min([depth[consumers[use]] for use in uses]) - 1
    return ints(depth)


def _loose_descents(layer: Ints, links: Links, wanted: Mask, longest: int) -> Ints:
    """How far each part that only feeds, and only by long links, must drop to reach its use.

    Such is a batch norm's arithmetic on its weights, which has joins of its own.
    """
    spans = links.spans(layer)
    part = links.only(wanted & (spans <= longest)).components()
    upper, lower = part[links.upper], part[links.lower]
    room, nearest = np.full((2, links.size), _FAR)
    np.minimum.at(room, upper[upper != lower], spans[upper != lower] - 1)
    between = wanted & (upper != lower)
    np.minimum.at(nearest, upper[between], spans[between])
    drops = (nearest < _FAR) & (nearest - room <= longest)
    drops &= np.bincount(part, minlength=links.size) <= _LARGEST_LOOSE
    drops[lower[between]] = False
    step: Ints = np.where(drops, room, 0)[part]
    return step


def _descents(layer: Ints, links: Links, pull: Floats) -> Ints:
    """How far each node should move down, together with those that it is tied to.

    Each node hangs on one tight link to a consumer, which makes trees. A subtree that is pulled
    down harder than up moves as one, and presses on the node that it hangs on.
    """
    size = links.size
    slack = links.spans(layer) - 1
    force = np.bincount(links.upper, pull, size) - np.bincount(links.lower, pull, size)
    tight = np.flatnonzero(slack == 0)
    tight = tight[np.argsort(-layer[links.upper[tight]], kind="stable")[::-1]]
    hung_on = np.full(size, -1)
    hung_on[links.upper[tight]] = links.lower[tight]
    hanging = tight[hung_on[links.upper[tight]] == links.lower[tight]]

    pressure = force.tolist()
    for node, below in zip(
        links.upper[hanging].tolist(), links.lower[hanging].tolist(), strict=True
    ):
        if pressure[node] > 0:
            pressure[below] += pressure[node]
    pressing = np.array(pressure) > 1e-9
    group = np.where(pressing & (hung_on >= 0), hung_on, np.arange(size))
    while not np.array_equal(further := group[group], group):
        group = further

    room = np.full(size, _FAR)
    leaving = group[links.upper] != group[links.lower]
    np.minimum.at(room, group[links.upper[leaving]], slack[leaving])
    step: Ints = np.where(pressing & (room < _FAR), room, 0)[group]
    return step

"""The steps of the layout, in order."""

from functools import partial

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask
from costviewer.layout.layered.across import across
from costviewer.layout.layered.acyclic import earliest_layers
from costviewer.layout.layered.branches import with_late_ends
from costviewer.layout.layered.crowding import narrowed, spread, without_gaps
from costviewer.layout.layered.effort import effort_for
from costviewer.layout.layered.grid import Grid
from costviewer.layout.layered.links import Links, Pulse
from costviewer.layout.layered.routes import (
    LOOP_REACH,
    Sites,
    bundle_widths,
    joined,
    link_routes,
    loop_routes,
)
from costviewer.layout.layered.shortening import shortened
from costviewer.layout.placement import Diagram, Placement, Style
from costviewer.progress import Progress, quietly

_DEFAULT_STYLE = Style()


def layered(
    diagram: Diagram, style: Style = _DEFAULT_STYLE, progress: Progress = quietly
) -> Placement:
    """Places the boxes in layers, so that data flows down, and routes the edges between them."""

    def at(done: float) -> Pulse:
        progress("Laying out", done)
        return partial(progress, "Laying out", done)

    size = len(diagram.widths)
    if not size:
        nothing = np.zeros(0)
        return Placement(nothing, nothing, np.zeros((0, 2)), np.zeros(1, np.int64), 0, 0, nothing)

    is_loop = diagram.source == diagram.target
    edges, loops = np.flatnonzero(~is_loop), np.flatnonzero(is_loop)
    links, link = Links(size, diagram.source, diagram.target, diagram.weights).only(edges).merged()
    at_hub = _crowds_a_hub(links, style.hub_degree)
    layer, turn = earliest_layers(links, at(0))
    if turn.any():
        links, became = links.turned(turn).merged()
        link, at_hub = became[link], np.bincount(became, ~at_hub) == 0
    binds = ~_ties_a_variable(links, at_hub)
    drawn = binds.copy()
    layer, drawn[binds] = _settled(layer, links.only(binds), at_hub[binds], style, at(0.2))

    shown = drawn[link]
    edges, link, links = edges[shown], (np.cumsum(drawn) - 1)[link[shown]], links.only(drawn)
    grid = Grid.of(layer, links)

    narrower_end = np.minimum(diagram.widths[links.upper], diagram.widths[links.lower])
    bundles = bundle_widths(np.bincount(link, minlength=len(links)), narrower_end)
    lanes = np.repeat(bundles, np.diff(grid.lane_starts))
    left = np.concatenate([diagram.widths + style.box_gap, lanes + style.lane_gap]) / 2
    right = left.copy()
    right[diagram.source[loops]] += LOOP_REACH
    # Narrow layers are for the many small diagrams of nested groups, which are laid out on a click.
    effort = effort_for(grid, brisk=style.widest_layer is not None)
    centres = across(grid, left, right, effort, at(0.4))
    sites = _sites(diagram, layer, centres, style.layer_gap)

    at(0.9)
    routes = link_routes(diagram, grid, sites, edges, link, bundles)
    at(0.95)
    points, starts = joined(len(is_loop), routes, loop_routes(diagram, sites, loops))
    x = sites.centres[:size] - diagram.widths / 2
    margin = min(x.min(), points[:, 0].min(initial=np.inf))
    x -= margin
    points[:, 0] -= margin
    width = max((x + diagram.widths).max(), points[:, 0].max(initial=0))
    cuts = (sites.band_bottoms[:-1] + sites.band_tops[1:]) / 2
    at(1)
    height = float(sites.band_bottoms[-1])
    return Placement(x, sites.box_tops, points, starts, float(width), height, cuts)


def _crowds_a_hub(links: Links, degree: int | None) -> Mask:
    if degree is None:
        return np.zeros(len(links), bool)
    return (links.fan_out()[links.upper] > degree) | (links.fan_in()[links.lower] > degree)


def _ties_a_variable(links: Links, at_hub: Mask) -> Mask:
    """A call waits for all its variables in one hub, which would hold them far above their uses."""
    has_one_use = np.bincount(links.upper[~at_hub], minlength=links.size) == 1
    is_variable = has_one_use & (links.fan_in() == 0) & (links.fan_out() == 2)
    ties: Mask = at_hub & is_variable[links.upper]
    return ties


def _settled(
    layer: Ints, links: Links, at_hub: Mask, style: Style, pulse: Pulse
) -> tuple[Ints, Mask]:
    """The final layers, from the earliest ones, and the links that are drawn."""
    layer = shortened(layer, links, ~at_hub, style.longest_edge, pulse)
    layer = without_gaps(layer)
    if style.widest_layer is not None:
        layer = narrowed(layer, links, max(style.widest_layer, 1), pulse)
    longest = links.size if style.longest_edge is None else style.longest_edge
    long = ~at_hub & (links.spans(layer) > longest)
    drawn = ~at_hub & ~long
    if style.widest_layer is None:
        layer = spread(layer, links, drawn, long, longest, pulse)
        layer = with_late_ends(layer, links, drawn)
    return layer, drawn


def _sites(diagram: Diagram, layer: Ints, x: Floats, layer_gap: float) -> Sites:
    bands = np.zeros(layer.max() + 1)
    np.maximum.at(bands, layer, diagram.heights)
    tops = np.concatenate([[0], np.cumsum(bands + layer_gap)[:-1]])
    return Sites(x, tops[layer] + (bands[layer] - diagram.heights) / 2, tops, tops + bands)

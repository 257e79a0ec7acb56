"""What the colours and marks of each picture mean."""

from typing import NamedTuple

import numpy as np

from costviewer.graph.model import EdgeKind
from costviewer.graph.text import printable, shortened
from costviewer.graph.units import counted, percent, readable
from costviewer.layout.scene import BRIDGE
from costviewer.present.device_picture import DevicePicture
from costviewer.present.heat import BY_CATEGORY, Heat
from costviewer.present.picture import Picture

DASHES: dict[int, tuple[float, ...]] = {EdgeKind.CONTROL: (4, 3), BRIDGE: (1.6, 3)}
NO_LINK_DASHES = (5, 4)
_MOST_STRENGTHS = 6


class Swatch(NamedTuple):
    text: str
    fill: str
    is_dashed: bool = False


class Line(NamedTuple):
    text: str
    colour: str
    width: float
    dashes: tuple[float, ...] = ()


class Legend(NamedTuple):
    # A heat stands for its ramp, and a string for itself, in bold.
    entries: list[Heat | Swatch | Line | str]
    note: str


def graph_legend(picture: Picture, name: str = "") -> Legend:
    theme, routes, heat = picture.theme, picture.scene.routes, picture.heat
    legend = Legend([], " · ".join(filter(None, (name, _caption(picture)))))
    add, is_grouped = legend.entries.append, bool(picture.scene.groups)
    if picture.colouring.key in BY_CATEGORY or not heat:
        add(BY_CATEGORY.get(picture.colouring.key, "") + " (a group's commonest)" * is_grouped)
        legend.entries.extend(Swatch(shortened(text, 24), fill) for text, fill in picture.swatches)
    else:
        add(heat)
        if is_grouped and not heat.metric.additive:
            add(f"(a group's {heat.metric.over_group})")
    kinds = np.bincount(routes.kind[routes.drawn], minlength=BRIDGE + 1)
    marks: list[tuple[object, Swatch | Line | str]] = [
        (picture.blank.any(), Swatch("no value", theme.paper, is_dashed=True)),
        (picture.guessed.any(), "≈ inaccurate"),
        (picture.emphasis.critical, Line("critical path", theme.critical, 2.2)),
        (picture.crossing_edges[routes.drawn].any(), Line("between devices", theme.crossing, 1.8)),
        (kinds[BRIDGE], Line("through hidden nodes", theme.line, 1.6, DASHES[BRIDGE])),
        (picture.edge_bytes.any(), Line("data, wider for more bytes", theme.line, 3)),
        (kinds[EdgeKind.CONTROL], Line("control", theme.line, 1, DASHES[EdgeKind.CONTROL])),
    ]
    legend.entries.extend(entry for is_drawn, entry in marks if is_drawn)
    return legend


def _caption(picture: Picture) -> str:
    """What the view hides."""
    scene, metric = picture.scene, picture.cost_metric
    column = metric and picture.graph.column(metric.key)
    operations, shown = scene.structure.operations, scene.box_of >= 0
    hidden = int((operations & ~shown).sum())
    if not hidden:
        left_out = int(scene.routes.incomplete.sum())
        why = "implied or inner" if scene.groups else "long or hub"
        return f"{counted(left_out, f'{why} edge')} left out, and marked at both ends" * bool(
            left_out
        )
    text = f"{shown.sum():,} of {counted(int(operations.sum()), 'operation')}"
    if not (metric and column and column.total):
        return f"{text}; {hidden:,} hidden"
    rest = column.only(~shown).total
    share = f"{percent(1 - rest / column.total)} of {metric.title.lower()}"
    return f"{text}, {share}; {hidden:,} hidden, {readable(rest, metric.unit)}"


def device_legend(picture: DevicePicture) -> Legend:
    traffic, scene, theme = picture.traffic, picture.scene, picture.theme
    legend = Legend([picture.heat] if any(traffic.loads) else [], picture.explanation)
    add, ranks = legend.entries.append, range(len(scene.strengths))[::-1]
    if picture.unlinked:
        add(Line("traffic, no link", theme.danger, 1.6, NO_LINK_DASHES))
    for rank in ranks if len(ranks) <= _MOST_STRENGTHS else (ranks[0], ranks[-1]):
        text = printable(f"{shortened(scene.types[rank], 16)} {scene.strengths[rank]}")
        add(Line(text, *picture.link_style(rank)))
    if any(pair not in traffic.links for pair in traffic.bytes_between.keys() - picture.unlinked):
        add(Line("traffic", theme.crossing, 1.6, NO_LINK_DASHES))
    return legend

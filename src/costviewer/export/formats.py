"""Every format and every view. A new one is a module beside this one and a row here."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from costviewer.errors import Error
from costviewer.export import chrome_trace, exchange, geometry, pictures, placement_map, web_page
from costviewer.export.source import Source
from costviewer.layout.views import View
from costviewer.session.tab import Tab

if TYPE_CHECKING:
    from costviewer.paint.encoding import Sheet


class Format(NamedTuple):
    title: str
    write: Callable[[Source], bytes]
    # A picture shows any view, and needs Qt. Other formats hold the graph, and run on any thread.
    is_picture: bool = False
    # Whether a long flat view is wrapped into columns.
    wraps: bool = True
    # The only view that it is of, if that is not the graph's.
    view: str | None = None
    # Whether it holds every operation of the file, unless a view is asked for.
    holds_all: bool = False


class ExportView(NamedTuple):
    draw: Callable[[Source], "Sheet"]
    # For a view of the graph, how that is laid out.
    layout: View | None = None


FORMATS = {
    ".png": Format("PNG image", partial(pictures.write, ".png"), is_picture=True),
    ".svg": Format("SVG drawing", partial(pictures.write, ".svg"), is_picture=True),
    ".pdf": Format("PDF", partial(pictures.write, ".pdf"), is_picture=True),
    ".html": Format("Report as one web page", web_page.write, is_picture=True),
    ".dot": Format("Graphviz DOT", exchange.dot, holds_all=True),
    ".graphml": Format("GraphML", exchange.graphml, holds_all=True),
    ".csv": Format("Each node's device as CSV", placement_map.write),
    ".json": Format("Geometry as JSON", geometry.write, wraps=False),
    ".trace.json": Format("Chrome trace, for Perfetto", chrome_trace.write, view="timeline"),
}

# One that is not of the graph has the key of the window's page that shows it.
VIEWS = {
    "groups": ExportView(pictures.graph, View.GROUPS),
    "flat": ExportView(pictures.graph, View.FLAT),
    "hot": ExportView(pictures.graph, View.HOT),
    "flame": ExportView(pictures.flame),
    "timeline": ExportView(pictures.timeline),
    "devices": ExportView(pictures.devices),
    "memory": ExportView(pictures.memory),
}


def formats_of(view: ExportView) -> dict[str, Format]:
    return {
        ending: each
        for ending, each in FORMATS.items()
        if (VIEWS[each.view] == view if each.view else view.layout or each.is_picture)
    }


def format_for(path: Path, among: Mapping[str, Format] = FORMATS) -> Format:
    """By the longest ending that fits."""
    if not (fitting := [ending for ending in among if path.name.lower().endswith(ending)]):
        raise Error(f"end the name in one of {', '.join(among)}")
    return among[max(fitting, key=len)]


def view_of(tab: Tab) -> ExportView | None:
    """None for a page that can't be exported."""
    page = tab.navigation.page
    if page.shows_graph:
        return ExportView(pictures.graph, tab.navigation.options.view)
    return VIEWS.get(page.key)

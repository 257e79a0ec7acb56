"""Views as pictures, on white paper. Qt is loaded only when one is drawn."""

from typing import TYPE_CHECKING

from costviewer.export.source import Source
from costviewer.present.themes import LIGHT

if TYPE_CHECKING:
    from costviewer.paint.encoding import Sheet


def graph(source: Source) -> "Sheet":
    from costviewer.paint.sheets import graph_sheet

    return graph_sheet(source.picture(), source.name)


def flame(source: Source) -> "Sheet":
    from costviewer.paint.sheets import flame_sheet

    return flame_sheet(source.flame(), source.name)


def timeline(source: Source) -> "Sheet":
    from costviewer.paint.sheets import timeline_sheet

    return timeline_sheet(source.timeline(), source.analyses, source.name)


def devices(source: Source) -> "Sheet":
    from costviewer.paint.sheets import devices_sheet

    return devices_sheet(source.analyses, LIGHT)


def memory(source: Source) -> "Sheet":
    from costviewer.paint.sheets import memory_sheet

    return memory_sheet(source.analyses, LIGHT)


def write(ending: str, source: Source) -> bytes:
    from costviewer.paint.encoding import encoded

    return encoded(source.draw(source), ending)

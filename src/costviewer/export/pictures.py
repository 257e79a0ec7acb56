"""Views as pictures, on white paper. Qt is loaded only when one is drawn."""

from dataclasses import replace
from typing import TYPE_CHECKING

from costviewer.export.source import Source
from costviewer.present.themes import LIGHT

if TYPE_CHECKING:
    from costviewer.paint.encoding import Sheet


def graph(source: Source) -> "Sheet":
    from costviewer.paint.sheets import graph_sheet

    return graph_sheet(
        replace(source.picture(), has_stubs=source.stubs), source.name, source.footer
    )


def flame(source: Source) -> "Sheet":
    from costviewer.paint.sheets import flame_sheet

    return flame_sheet(source.flame(), source.name, source.footer)


def timeline(source: Source) -> "Sheet":
    from costviewer.paint.sheets import timeline_sheet

    return timeline_sheet(source.timeline(), source.analyses, source.name, source.footer)


def devices(source: Source) -> "Sheet":
    from costviewer.paint.sheets import devices_sheet

    return devices_sheet(source.analyses, LIGHT, source.footer)


def memory(source: Source) -> "Sheet":
    from costviewer.paint.sheets import memory_sheet

    return memory_sheet(source.analyses, LIGHT, source.footer)


def write(ending: str, source: Source) -> bytes:
    from costviewer.paint.encoding import encoded

    return encoded(source.draw(source), ending)

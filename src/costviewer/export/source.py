"""What is exported. Importing this loads no Qt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from costviewer.analysis.analyses import Analyses
from costviewer.analysis.tracks import Tracks
from costviewer.document.open_file import OpenFile
from costviewer.present.flame import Flame
from costviewer.present.picture import Picture
from costviewer.present.timeline import TimelinePicture

if TYPE_CHECKING:
    from costviewer.paint.encoding import Sheet


@dataclass(frozen=True)
class Source:
    file: OpenFile
    # Of the graph with its unsaved edits, which is `analyses.graph`.
    analyses: Analyses
    # The graph's boxes with their values and colours. It may take a layout, so call it once.
    picture: Callable[[], Picture]
    flame: Callable[[], Flame]
    timeline: Callable[[], TimelinePicture]
    # Of the view that was chosen.
    draw: Callable[["Source"], "Sheet"]
    # Whether a format that can hold every operation is to hold the picture's boxes.
    follows_view: bool = False
    # The steps that the timeline shows.
    tracks: Tracks | None = None
    # What a picture has beside the drawing.
    footer: bool = True
    stubs: bool = True
    # The key of the metric that was asked for.
    metric: str | None = None
    # The one that the graph is of.
    function: str | None = None

    @property
    def name(self) -> str:
        return self.file.name

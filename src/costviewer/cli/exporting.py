"""What `export` writes for each ending and view."""

import json
from collections.abc import Callable
from pathlib import Path

from costviewer.analysis.analyses import Analyses
from costviewer.analysis.critical_path import values_of
from costviewer.analysis.traffic import traffic
from costviewer.cli.inputs import note, terminal_progress
from costviewer.cli.outputs import keep_inputs
from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.files.disk import side_effects, write_atomically
from costviewer.graph.metrics import TIME, Metric
from costviewer.layout.grouping.tree import Grouping
from costviewer.layout.scene import Scene
from costviewer.layout.views import View, ViewOptions, caption, default_view, scene_of
from costviewer.progress import Progress
from costviewer.reports import data, exchange
from costviewer.reports.geometry import geometry

_PICTURES = (".png", ".svg", ".pdf")
_ENDINGS = (*_PICTURES, *exchange.WRITERS, ".json")
_PAGES = ("devices", "memory")


def export_file(
    opened: Callable[[], OpenFile],
    output: Path,
    view: str | None,
    metric_key: str | None,
    share: float,
) -> None:
    ending = output.suffix.lower()
    if ending not in _ENDINGS:
        raise Error(f"{output}: end the name in one of {', '.join(_ENDINGS)}")
    file = opened()
    # A folder stands for a file in it, which is known only now.
    keep_inputs(output, (each.storage.path for each in (file, *file.attached)))
    view = view or ("devices" if file.kind.topology else default_view(file.graph()))
    if view in _PAGES and ending not in _PICTURES:
        raise Error(f"{output}: the {view} view is a picture: {', '.join(_PICTURES)}")
    metric = data.chosen_metric(file.graph(), metric_key)
    if (
        view not in _PAGES
        and (metric_key or view == View.HOT)
        and not values_of(file.graph(), metric.key)
    ):
        if view == View.HOT:
            raise Error(
                f"{file.name}: there is no hot path to show. {data.why_no_values(file, metric)}"
            )
        note(f"{file.name}: {data.why_no_values(file, metric)}")
    try:
        with terminal_progress() as progress:
            content = _content(file, ending, view, metric, share, progress)
    except Error as error:
        raise Error(f"{file.name}: {error}") from None
    for sentence in side_effects(output):
        note(f"warning: {output}: {sentence}")
    try:
        write_atomically(output, [content])
    except Error as error:
        raise Error(f"{output}: not written: {error}") from None


def _content(
    file: OpenFile, ending: str, view: str, metric: Metric, share: float, progress: Progress
) -> bytes:
    graph, scene = file.graph(), None
    if ending in exchange.WRITERS:
        return exchange.WRITERS[ending](graph)
    if view not in _PAGES:
        costs = graph.column((metric if metric.additive else TIME).key)
        options = ViewOptions(View(view), share=share, wrap=(view, ending) != (View.FLAT, ".json"))
        scene = scene_of(Grouping(graph, costs), costs, options, progress)
        if ending == ".json":
            return json.dumps(
                geometry(scene, values_of(graph, metric.key), metric.additive)
            ).encode()
    progress("Drawing", 0)
    return _picture(file, ending, view, metric, scene)


def _picture(file: OpenFile, ending: str, view: str, metric: Metric, scene: Scene | None) -> bytes:
    from costviewer.gui.launch import application

    application(offscreen=True)
    from costviewer.gui import pictures
    from costviewer.gui.canvas.colouring import Colouring, default_colouring
    from costviewer.gui.canvas.picture import Emphasis, Picture
    from costviewer.gui.theme import LIGHT

    graph = file.graph()
    if scene is None:
        sheet_of = pictures.devices_sheet if view == "devices" else pictures.memory_sheet
        return pictures.encoded(sheet_of(Analyses.of(graph, file.topology), LIGHT), ending)
    column = values_of(graph, metric.key)
    colouring = Colouring(
        metric.key if column else default_colouring(graph),
        metric,
        column,
        weights=graph.column(TIME.key),
    )
    if not column and colouring.key in (TIME.key, "output_size"):
        colouring = Colouring(metric.key, metric, None)
    picture = Picture(
        scene, graph, colouring, LIGHT, Emphasis(traffic=traffic(graph, file.topology))
    )
    return pictures.encoded(
        pictures.graph_sheet(picture, file.name, caption(scene, metric, column)), ending
    )

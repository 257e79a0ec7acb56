"""A scene as plain data: what `export` writes to a .json file. These keys are public."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from costviewer.analysis.rollups import combined
from costviewer.export.source import Source
from costviewer.present.picture import Picture

EDGE_KINDS = ("data", "control", "transfer", "bridge")


def write(source: Source) -> bytes:
    return json.dumps(geometry(source.picture())).encode()


def geometry(picture: Picture) -> dict[str, Any]:
    scene, metric, column = picture.scene, picture.colouring.metric, picture.colouring.column
    values: Sequence[int | None] = [None] * len(scene)
    if metric and column:
        values = combined(column, scene.box_of, len(scene), metric.over_group).tolist()
    routes, counts, names = scene.routes, scene.counts.tolist(), scene.structure.names
    return {
        "width": scene.width,
        "height": scene.height,
        "boxes": [
            {
                "id": box,
                "label": scene.label(box),
                "x": left,
                "y": top,
                "width": right - left,
                "height": bottom - top,
                "nodes": counts[box],
                "value": values[box],
                "members": [names[node] for node in scene.nodes_in(box).tolist()],
            }
            for box, (left, top, right, bottom) in enumerate(scene.boxes.T.tolist())
        ],
        "edges": [
            {
                "source": int(routes.source[edge]),
                "target": int(routes.target[edge]),
                "kind": EDGE_KINDS[routes.kind[edge]],
                "points": routes.line(edge).tolist(),
            }
            for edge in np.flatnonzero(routes.drawn).tolist()
        ],
        "hidden_edges": int((routes.incomplete & ~routes.drawn).sum()),
    }

"""A scene as plain data: what `export` writes to a .json file. These keys are public."""

from typing import Any

import numpy as np

from costviewer.analysis.rollups import combined
from costviewer.graph.columns import Column
from costviewer.layout.scene import Scene

_KINDS = ("data", "control", "transfer", "bridge")


def geometry(scene: Scene, column: Column | None, additive: bool) -> dict[str, Any]:
    values = combined(column, scene.box_of, len(scene), additive) if column else [None] * len(scene)
    routes, counts = scene.routes, scene.counts.tolist()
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
            }
            for box, (left, top, right, bottom) in enumerate(scene.boxes.T.tolist())
        ],
        "edges": [
            {
                "source": int(routes.source[edge]),
                "target": int(routes.target[edge]),
                "kind": _KINDS[routes.kind[edge]],
                "points": routes.line(edge).tolist(),
            }
            for edge in np.flatnonzero(routes.drawn).tolist()
        ],
        "hidden_edges": int((~routes.drawn).sum()),
    }

"""A node for each layer of a Keras model's config, with the config's arrows between them.

They give the picture its shape where the file has no edges between operations, or XLA has blurred
those. They have no values, and are in no file.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from costviewer.graph.columns import Labels
from costviewer.graph.model import EdgeKind, Edges, Graph, Structure
from costviewer.graph.side_record import ModelLayer
from costviewer.graph.tensors import Outputs, Tensor

_ROLE = "layer"
_STRUCTURES = WeakKeyDictionary[Structure, Structure]()
_OPS, _OUTPUTS = WeakKeyDictionary[Labels, Labels](), WeakKeyDictionary[Outputs, Outputs]()


def _structure(own: Structure, layers: tuple[ModelLayer, ...]) -> Structure:
    first = len(own.names)
    arrows = [
        (first + source, first + target, 0, slot, EdgeKind.DATA)
        for target, layer in enumerate(layers)
        for slot, source in enumerate(layer.inputs)
    ]
    added = range(first, first + len(layers))
    return replace(
        own,
        names=[*own.names, *("/".join(layer.path) for layer in layers)],
        edges=Edges.of(
            np.concatenate([own.edges.rows(), np.array(arrows, np.int64).reshape(-1, 5)])
        ),
        ids=None,
        partitions=None,
        roles={**own.roles, **dict.fromkeys(added, _ROLE)},
        stand_ins=added,
    )


def with_stand_ins(graph: Graph) -> Graph:
    """What an edit has left alone stays the same object, so that nothing is laid out again."""
    side = graph.side
    if not (side and side.layers) or (side.has_edges and not graph.origins):
        return graph
    layers, size = side.layers, len(graph)
    if graph.structure not in _STRUCTURES:
        _STRUCTURES[graph.structure] = _structure(graph.structure, layers)
    if graph.ops not in _OPS:
        _OPS[graph.ops] = Labels.of([*graph.ops.tolist(), *(layer.kind for layer in layers)])
    if graph.outputs not in _OUTPUTS:
        shapes = ((Tensor(shape=layer.shape),) for layer in layers)
        _OUTPUTS[graph.outputs] = Outputs([*graph.outputs.by_node, *shapes])
    own, devices = np.append(np.arange(size), np.full(len(layers), -1)), graph.devices
    usual = np.full(len(layers), np.bincount(devices.codes, minlength=1).argmax())
    return replace(
        graph,
        structure=_STRUCTURES[graph.structure],
        ops=_OPS[graph.ops],
        devices=Labels(np.append(devices.codes, usual), devices.names or ("",)),
        outputs=_OUTPUTS[graph.outputs],
        costs={key: column.taken(own) for key, column in graph.costs.items()},
        trace=graph.trace and graph.trace.taken(own),
        origins=graph.origins and [*graph.origins, *[""] * len(layers)],
    )

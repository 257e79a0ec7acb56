"""What common ops require of a node. Only TensorFlow knows all ops, so the rest go unchecked."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from costviewer.graph.model import Graph
from costviewer.graph.problems import Problem
from costviewer.graph.text import quoted
from costviewer.graph.units import counted
from costviewer.kinds import checks
from costviewer.ops.signatures import INPUT_COUNTS

_DEVICE = re.compile(r"(?:/[\w.-]+(?::[\w.*-]+){1,2})*/?")


def _unloadable(node: int, message: str) -> Problem:
    return Problem("warning", f"{message} TensorFlow will refuse it.", node, is_fatal=True)


def signature_problems(graph: Graph, node_def: Callable[[int], Any]) -> Iterator[Problem]:
    for code, device in enumerate(graph.devices.names):
        if not _DEVICE.fullmatch(device):
            first = int((graph.devices.codes == code).argmax())
            yield _unloadable(first, f"{quoted(device)} is not a device such as /device:GPU:0.")
    wanted = np.array([INPUT_COUNTS.get(op, -1) for op in graph.ops.names], int)[graph.ops.codes]
    typed = {node: "T" in node_def(node).attr for node in np.flatnonzero(wanted >= 0).tolist()}
    # A sketch with no types at all was never meant for TensorFlow.
    if not any(typed.values()):
        return
    given = checks.data_input_counts(graph)
    for node, has_type in typed.items():
        if given[node] != wanted[node]:
            takes = counted(int(wanted[node]), "input")
            yield _unloadable(node, f"{graph.ops[node]} takes {takes}, and it has {given[node]}.")
        if not has_type:
            yield _unloadable(node, f"{graph.ops[node]} needs the attribute T.")

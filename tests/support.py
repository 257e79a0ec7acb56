"""Where test files are, and graphs from a few lines of text."""

import os
from pathlib import Path

import pytest

from costviewer.schema.cost_graph_pb2 import CostGraphDef

ROOT = Path(__file__).parent.parent
_FOLDERS = (ROOT / "tests/data", ROOT / "resources/examples")
CORPUS = Path(os.environ["COSTVIEWER_CORPUS"]) if os.environ.get("COSTVIEWER_CORPUS") else None
needs_corpus = pytest.mark.skipif(CORPUS is None, reason="COSTVIEWER_CORPUS is not set")


def sample(name):
    return next(folder / name for folder in _FOLDERS if (folder / name).exists())


def cost_graph(*lines):
    """Each line is `name cost input ^control_input ...`. Each node has one output of 100 bytes."""
    message = CostGraphDef()
    ids = {line.split()[0]: number for number, line in enumerate(lines)}
    for line in lines:
        name, cost, *inputs = line.split()
        node = message.node.add(name=name, id=ids[name], compute_cost=int(cost), device="/cpu:0")
        node.output_info.add(size=100, alias_input_port=-1)
        for source in inputs:
            if source.startswith("^"):
                node.control_input.append(ids[source[1:]])
            else:
                node.input_info.add(preceding_node=ids[source])
    return message

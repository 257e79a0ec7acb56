"""Constructed cost graphs of any size: the training step of an unrolled recurrent network."""

import random
from pathlib import Path

from costviewer.schema.cost_graph_pb2 import CostGraphDef

_CELL = ("concat", "MatMul", "BiasAdd", "split", "Sigmoid", "Tanh", "mul", "add")
_NODES_PER_STEP = 2 * len(_CELL) + 2


def unrolled(size: int) -> CostGraphDef:
    graph, chance = CostGraphDef(), random.Random(0)

    def add(name: str, *inputs: int) -> int:
        cost = int(chance.paretovariate(1.3) * (40 if "MatMul" in name else 1))
        node = graph.node.add(name=name, id=len(graph.node), device="/cpu:0", compute_cost=cost)
        node.output_info.add(size=4096 << chance.randrange(4), alias_input_port=-1, dtype=1)
        for producer in inputs:
            node.input_info.add(preceding_node=producer)
        return node.id

    kernel, state, steps = add("rnn/kernel"), add("rnn/zeros"), []
    for step in range((size - 3) // _NODES_PER_STEP):
        made = [state, add(f"rnn/step_{step}/ReadVariableOp", kernel)]
        for op in _CELL:
            also = {"concat": [], "MatMul": made[1:2], "mul": made[-2:-1], "add": made[:1]}
            made.append(
                add(f"rnn/step_{step}/{op}", made[0 if op == "concat" else -1], *also.get(op, []))
            )
        state = made[-1]
        steps.append(made[2:])
    total = state = add("loss/Mean", state)
    for step, made in reversed(list(enumerate(steps))):
        for op, forward in zip(reversed(_CELL), reversed(made), strict=True):
            state = add(f"gradients/rnn/step_{step}/{op}_grad", state, forward)
        total = add(f"gradients/AddN_{step}", total, state - 1)
    return graph


def written(size: int, folder: Path) -> Path:
    path = folder / f"unrolled_{size}.pb"
    if not path.exists():
        path.write_bytes(unrolled(size).SerializeToString())
    return path

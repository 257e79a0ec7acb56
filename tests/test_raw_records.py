"""Each figure of every sample run, held against its records. Nothing here uses the product's code.

The files are parsed with TensorFlow's own descriptors, and the figures come from the command.
"""

import json
import math
import re
import subprocess
import sys
from collections import Counter, defaultdict
from functools import cache
from itertools import accumulate
from pathlib import Path

import networkx as nx
import pytest
from google.protobuf import descriptor_pb2, message_factory

DATA = Path(__file__).parent / "data"
RUNS = [
    Path(__file__).parent.parent / "resources/examples/mlp_train.runmeta.pb",
    *sorted(DATA.glob("*.runmeta.pb")),
]
ENDS = ("_SOURCE", "_SINK")
ELEMENT_BYTES = {1: 4, 3: 4, 9: 8, 10: 1}
each_run = pytest.mark.parametrize("path", RUNS, ids=lambda path: path.name)


@cache
def raw(path):
    files = descriptor_pb2.FileDescriptorSet.FromString(
        (DATA / "tensorflow.descriptor_set.pb").read_bytes()
    )
    run_metadata = message_factory.GetMessages(files.file)["tensorflow.RunMetadata"]
    return run_metadata.FromString(path.read_bytes())


@cache
def report(path):
    command = [sys.executable, "-m", "costviewer", "report", path, "--format=json", "--top=0"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def records(path):
    return [(each.device, r) for each in raw(path).step_stats.dev_stats for r in each.node_stats]


def times(path):
    sums = Counter()
    for _, record in records(path):
        sums[record.node_name] += record.op_end_rel_micros * (record.node_name not in ENDS)
    return sums


def edges(path):
    """From the partition graphs, with an edge from each send to its receive; else from labels."""
    nodes = [node for partition in raw(path).partition_graphs for node in partition.node]
    inputs = {node.name: list(node.input) for node in nodes} or {
        r.node_name: re.findall(r"[^\s,()]+", r.timeline_label.partition("(")[2])
        for _, r in records(path)
    }
    sends = {n.attr["tensor_name"].s: n.name for n in nodes if n.op.endswith("Send")}
    pairs = [(sends[n.attr["tensor_name"].s], n.name) for n in nodes if n.op.endswith("Recv")]
    listed = [(text.lstrip("^").split(":")[0], name) for name in inputs for text in inputs[name]]
    return listed + pairs


def dense_bytes(tensor):
    return ELEMENT_BYTES.get(tensor.dtype, 0) * math.prod(dim.size for dim in tensor.shape.dim)


@each_run
def test_step_time(path):
    spans = [
        (r.all_start_micros, r.all_start_micros + r.all_end_rel_micros) for _, r in records(path)
    ]
    assert report(path)["step_time"] == max(end for _, end in spans) - min(spans)[0]


@each_run
def test_work_and_each_nodes_time_and_share(path):
    found, wanted = report(path), +times(path)
    assert {row["name"]: row["value"] for row in found["rows"] if row["value"]} == wanted
    assert found["total"] == wanted.total()
    assert all(row["share"] == row["value"] / wanted.total() for row in found["rows"])


@each_run
def test_critical_path(path):
    stages, own, finish = nx.condensation(nx.DiGraph(edges(path))), times(path), {}
    for stage in nx.topological_sort(stages):
        ready = max((finish[before] for before in stages.predecessors(stage)), default=0)
        finish[stage] = ready + sum(own[name] for name in stages.nodes[stage]["members"])
    assert report(path)["critical_path"] == max(finish.values()) <= report(path)["step_time"]


@each_run
def test_traffic(path):
    tensors = {
        f"{r.node_name}:{output.slot}": output.tensor_description
        for _, r in records(path)
        for output in r.output
    }
    nodes = [node for partition in raw(path).partition_graphs for node in partition.node]
    sent = [node.input[0] for node in nodes if node.op.endswith("Send")]
    sizes = [dense_bytes(tensors[name if ":" in name else f"{name}:0"]) for name in sent]
    assert sorted(row["bytes"] for row in report(path)["transfer_rows"]) == sorted(sizes)
    assert (report(path)["transfers"], report(path)["transfer_bytes"]) == (len(sent), sum(sizes))


@each_run
def test_peak_memory(path):
    events, fed, constants, variables = defaultdict(list), Counter(), Counter(), defaultdict(dict)
    for device, record in records(path):
        taken = (each for use in record.memory for each in use.allocation_records)
        events[device] += ((each.alloc_micros, each.alloc_bytes) for each in taken)
        size = sum(dense_bytes(output.tensor_description) for output in record.output)
        fed[device] += size * record.node_name.startswith("_arg_")
        if "= ReadVariableOp(" in record.timeline_label:
            variables[device][re.search(r"Op\(([^,)]+)", record.timeline_label)[1]] = size
    for device, record in {(d, r.node_name): (d, r) for d, r in records(path)}.values():
        constants[device] += record.memory_stats.persistent_memory_size
    # Momentum keeps one slot beside each weight, and Adam two. Adam also has two scalars.
    labels = " ".join(record.timeline_label for _, record in records(path))
    copies = 3 if "ApplyAdam(" in labels else 2 if "ApplyMomentum(" in labels else 1
    for found in report(path)["memory"]:
        device = found["device"]
        allocated = max(accumulate(size for _, size in sorted(events[device])))
        assert found["measured"] and found["peak"] - found["persistent"] == allocated + fed[device]
        weights = sum(size * (copies if size > 4 else 1) for size in variables[device].values())
        assert found["persistent"] == weights + constants[device]
    assert report(path)["peak_memory"] == max(found["peak"] for found in report(path)["memory"])

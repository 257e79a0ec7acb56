"""A user's program, written against the manual of release 0.1. It must keep running.

It uses only what is public. Add to it when a release adds something; change a line of it only
where a result was wrong. Run it in an empty folder, with the folders of the samples as arguments.
"""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import costviewer

NUMBER, NOTHING = (int, float), type(None)
FIGURE = {"old": (int, NOTHING), "new": (int, NOTHING)}
REPORT = {
    **dict.fromkeys(("kind", "metric", "time_source", "memory_method"), str),
    **dict.fromkeys(("nodes", "data_edges", "control_edges", "total", "critical_path"), int),
    **dict.fromkeys(("peak_memory", "transfers", "transfer_bytes"), int),
    "rows": [{"name": str, "value": int, "share": float}],
    "critical_path_nodes": [str],
    "memory": [{"device": str, "peak": int, "node": str, "tensors": [{"name": str, "bytes": int}]}],
    "transfer_rows": [
        {
            **dict.fromkeys(("tensor", "source", "target", "type"), str),
            **{"bytes": int, "strength": int, "unlinked": bool},
        }
    ],
    "devices": [str],
    "links": [{"source": str, "target": str, "type": str, "strength": int}],
    "aggregated_costs": [{"dimension": str, "cost": NUMBER}],
    "notes": list,
}
CHECK = {"problems": [{"severity": str, "node": str, "function": NOTHING, "message": str}]}
DIFF = {
    **{"metric": str, "old_total": int, "new_total": int, "added": list, "removed": list},
    "rows": [{"name": str, "old": int, "new": int, "change": int}],
    "figures": dict.fromkeys(
        ("total_time", "critical_path", "busiest_device", "peak_memory", "transfer_bytes"), FIGURE
    ),
    "notes": list,
}
GEOMETRY = {
    "boxes": [
        {"id": int, "label": str, "nodes": int, "value": int}
        | dict.fromkeys(("x", "y", "width", "height"), NUMBER)
    ],
    "edges": [{"source": int, "target": int, "kind": str, "points": [[NUMBER]]}],
    **{"hidden_edges": int, "width": NUMBER, "height": NUMBER},
}
METRICS = """compute_cost traced_time slack compute_time memory_time output_size
temporary_memory_size persistent_memory_size host_temp_memory_size device_temp_memory_size
device_persistent_memory_size""".split()  # noqa: SIM905
KINDS = {
    "cost_graph": "mlp_train.cost.pb",
    "run_metadata": "mlp_train.runmeta.pb",
    "optimized_function": "small_step.ofg.pb",
    "graph": "library.graph.pbtxt",
    "devices": "devices_4gpu.txt",
    "transfer_info": "cnn.transfer.pb",
}
JOINED = "small_step.ofg.pb --costs small_step.cost.pb --devices devices_4gpu.txt"
# Runs a command, and closes its window once the title names a file.
CLOSING = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

app, timer = QApplication([]), QTimer(interval=50)
def look():
    for window in app.topLevelWidgets():
        if window.isVisible() and ".pb" in window.windowTitle():
            print(window.windowTitle())
            window.close()
timer.timeout.connect(look)
timer.start()
"""


def fits(value, shape, where="the JSON"):
    """Later releases may add keys. A list is held to its first entry."""
    if isinstance(shape, dict):
        for key, inner in shape.items():
            assert key in value, f"{where} lacks {key}"
            fits(value[key], inner, key)
    elif isinstance(shape, list):
        fits(value[0], shape[0], where)
    else:
        assert isinstance(value, shape), f"{where} is {value!r}"
    return value


def python(*arguments, status=0, given=None):
    env = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    env |= dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(Path.cwd() / "home"))
    command = [sys.executable, *arguments]
    done = subprocess.run(command, input=given, capture_output=True, env=env, timeout=300)
    assert done.returncode == status, (arguments, done.stderr)
    return done.stdout.decode()


def run(line, **options):
    return python("-m", "costviewer", *line.split(), **options)


def as_json(line, **options):
    return json.loads(run(f"{line} --format json", **options))


def columns(line):
    return next(csv.reader(io.StringIO(run(f"{line} --format csv"))))


def refused(call):
    try:
        call()
    except costviewer.Error as error:
        return str(error)
    raise AssertionError("it was not refused")


def report_check_and_diff():
    report = fits(as_json("report cnn_4gpu.cost.pb --devices devices_4gpu.txt"), REPORT)
    assert (report["nodes"], report["total"], len(report["rows"])) == (159, 96_679, 20)
    fits(as_json(f"report {JOINED}"), {"matched_nodes": int, "matched_share": float})
    for by in ("scope", "op", "device"):
        line = f"report mlp_train.runmeta.pb --by {by} --depth 2 --top 0 --metric output_size"
        rolled = fits(as_json(line), {"rows": [{"name": str, "value": int, "nodes": int}]})
        assert sum(row["value"] or 0 for row in rolled["rows"]) == rolled["total"]
    piped = Path("two_graphs.delimited.pb").read_bytes()
    assert as_json("report - --part 2 --kind cost_graph --by node", given=piped)["nodes"] == 159
    assert columns("report mlp_train.cost.pb --top 1")[:3] == ["name", "value", "share"]
    assert "hidden1/Relu" in run("report mlp_train.cost.pb --format table")

    broken = b'node { name: "a" op: "Neg" input: "z" }'
    found = fits(as_json("check - --kind graph --part 1", given=broken, status=1), CHECK)
    assert found["problems"][0]["severity"] == "error"
    run(f"check {JOINED} --format table")
    run("check missing.pb", status=2)

    pair = "diff mobilenetv2_b1.cost.pb mobilenetv2_b8.cost.pb"
    changes = fits(as_json(f"{pair} --metric output_size --top 3 --kind cost_graph --part 1"), DIFF)
    assert len(changes["rows"]) == 3
    assert columns(pair)[:4] == ["name", "old", "new", "change"]
    run(f"{pair} --format table")
    assert run("--version").split() == ["costviewer", costviewer.__version__]
    assert "report" in run("--help") and "--steps" in run("capture -h")


def convert_and_export():
    source = "two_graphs.delimited.pb --part 1 --kind cost_graph"
    for target in ("a.pbtxt", "b.json.gz", "c.delimited.pb", "d.pb.gz", "e.pb"):
        run(f"convert {source} {target}")
        source = target
    run("convert e.pb e.pb")
    run("convert a.pbtxt e.pb")
    assert costviewer.open("e.pb").message == costviewer.open("mlp_train.cost.pb").message

    run("export mlp_train.cost.pb -o flat.json --view flat --kind cost_graph --part 1")
    fits(json.loads(Path("flat.json").read_text()), GEOMETRY)
    for line, start in (
        ("cnn_4gpu.cost.pb --view groups --metric output_size -o a.png", b"\x89PNG"),
        ("cnn_4gpu.cost.pb --view hot --share 0.5 --output a.svg", b"<?xml"),
        ("cnn_4gpu.cost.pb --view devices --devices devices_4gpu.txt -o a.pdf", b"%PDF"),
        ("cnn_4gpu.cost.pb --view memory -o a.png", b"\x89PNG"),
        (f"{JOINED} -o a.dot", b"digraph"),
        ("cnn_4gpu.cost.pb -o a.graphml", b"<?xml"),
    ):
        run(f"export {line}")
        assert Path(line.split()[-1]).read_bytes().startswith(start)


def windows():
    command = CLOSING + "import runpy; runpy.run_module('costviewer', run_name='__main__')"
    for line, name in (
        (f"{JOINED} --kind optimized_function --part 1", "small_step.ofg.pb"),
        ("open mlp_train.cost.pb", "mlp_train.cost.pb"),
        ("--example", "resnet50"),
        *((f"--example {name}", ".pb") for name in ("mlp", "devices", "function", "compare")),
    ):
        assert name in python("-c", command, *line.split())
    shown = "import costviewer; costviewer.show(costviewer.open('mlp_train.cost.pb'))"
    assert "mlp_train.cost.pb" in python("-c", CLOSING + shown)


def reading():
    for kind, name in KINDS.items():
        doc = costviewer.open(Path(name), kind=kind, part=1)
        assert isinstance(doc, costviewer.Document)
        assert (doc.kind, doc.modified, doc.check()) == (kind, False, {"problems": []})
    doc = costviewer.open(path="cnn_4gpu.cost.pb", devices="devices_4gpu.txt")
    fits(doc.report(), REPORT)
    assert [doc.report(metric)["metric"] for metric in METRICS] == METRICS
    assert len(doc.report(metric="compute_cost", by="scope", top=None, depth=2)["rows"]) > 20
    assert costviewer.open("small_step.ofg.pb", costs="small_step.cost.pb").report()["total"]
    assert len(costviewer.open("devices_4gpu.txt").message.device) == 5
    graph = costviewer.open("mlp_train.runmeta.pb").to_networkx()
    assert graph.is_multigraph() and graph.is_directed()
    fits(graph.nodes["hidden1/Relu"], {"op": str, "device": str, "compute_cost": int})
    edge = next(iter(graph.out_edges("hidden1/Relu", data=True)))[2]
    fits(edge, {"kind": str, "port": int, "bytes": int})
    assert "_SOURCE#2" in costviewer.open("repeated_ids.cost.pb").to_networkx()
    old, new = (costviewer.open(f"mobilenetv2_b{batch}.cost.pb") for batch in (1, 8))
    fits(new.diff(old=old, metric="compute_cost", top=None), DIFF)
    assert "missing.pb" in refused(lambda: costviewer.open("missing.pb"))


def editing_values():
    doc = costviewer.open("mlp_train.cost.pb")
    message, total = doc.message, doc.report()["total"]
    with doc.edit(title="Try") as b:
        node = b.node(name="hidden1/Relu").set(field="compute_cost", value="0.4 ms")
        assert node.get(field="compute_cost") == node.build().compute_cost == 400
        assert node.has(field="device") and not node.clear(field="device").has("device")
        node.child(field="output_info", key=0).set("size", "64 MiB").set("dtype", "DT_HALF")
        b.nodes(names=["hidden1/Relu"]).scale("compute_cost", factor=0.5).set("inaccurate", True)
        b.root.add(field="cost", value={"dimension": "a"})
        b.root.add_all(field="cost", values=[{"dimension": "b"}, {"dimension": "c"}])
        b.root.move_item(field="cost", index=0, to=2).remove_item(field="cost", key=0)
        b.root.put("cost", 0, {"dimension": "d"}).merge_from(other={"cost": [{"dimension": "e"}]})
        b.recompute_totals()
    assert [entry.dimension for entry in message.cost] == [*"dae", "compute", "memory", "network"]
    assert doc.modified and doc.diff()["new_total"] == total - 987 + 200
    doc.save(path="what_if.json")
    doc.undo()
    assert doc.report()["total"] == total
    doc.redo()
    assert not doc.modified
    Path("what_if.json").write_text("{}")
    assert "changed" in refused(doc.save)
    doc.save(force=True)
    assert costviewer.open("what_if.json").message == doc.message
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        costviewer.open("unknown_fields.cost.pb").save("lacking.pbtxt")
    assert "unknown fields" in str(told[0].message)

    function = costviewer.open("small_step.ofg.pb")
    with function.edit() as b:
        node = b.node("dense/scale").put(field="attr", key="_a", value={"i": 1})
        node.put_all(field="attr", entries={"_b": {"i": 2}})
        node.rename_key(field="attr", key="_a", new_key="_c").remove_item("attr", "_b")
        assert node.get("attr")["_c"].i == 1
        node.child("attr", "value").child("tensor").set("float_val", [5.0])
        b.root.set("source", "AOT")
    function.save("edited.ofg.pb")


def editing_structure():
    model = costviewer.open("library.graph.pbtxt")
    with model.edit() as b:
        b.add_node(name="negated", op="Neg").connect(source="x", allow_cycle=False)
        b.node("sum").disconnect(source="split:1").connect("negated").connect("^x")
        assert b.node("negated").duplicate().get("name") == "negated_copy"
        b.node("negated").duplicate(name="twin").rename(name="spare")
        b.nodes(["negated_copy"]).remove(join=False)
        b.function(name="scale").node("out").remove(join=True)
    assert model.check() == {"problems": []}
    assert {"negated", "spare"} <= set(model.to_networkx())

    devices = costviewer.open("devices_4gpu.txt")
    with devices.edit() as b:
        b.link(source="GPU:0", target="GPU:3", both=True, type="NVLink", strength=51)
        b.unlink(source="GPU:3", target="GPU:0", both=False)
    assert [link["strength"] for link in devices.report()["links"]].count(51) == 1


def capturing():
    import keras
    import numpy as np

    model = keras.Sequential([keras.Input((None, 4)), keras.layers.Dense(8, name="hidden")])
    doc = costviewer.capture(model, np.ones((2, 3, 4), "float32"), steps=2)
    assert doc.kind == "run_metadata" and doc.report()["total"] is not None
    model.save("model.keras")
    run("capture model.keras -o run.pb --batch 2 --steps 2 --shape 3,4 --save-devices here.txt")
    assert as_json("report run.pb --devices here.txt")["devices"] == ["CPU:0"]


if __name__ == "__main__":
    job, *folders = sys.argv[1:]
    for folder in folders:
        shutil.copytree(folder, ".", dirs_exist_ok=True)
    globals()[job]()

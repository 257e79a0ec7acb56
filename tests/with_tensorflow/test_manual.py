"""The lines of docs/capture.md, run as they stand."""

import re

from support import ROOT

import costviewer

# Optimising this takes as long as the decompositions, which TensorFlow folds into a constant.
SLOW_TO_OPTIMISE = """
import sys
import numpy as np
import tensorflow as tf

@tf.function
def step(x):
    slow = tf.constant(np.random.default_rng(0).random((150, 150), "float32"))
    for _ in range(int(sys.argv[1])):
        slow = tf.linalg.svd(slow)[1] + slow
    return x * tf.constant(3.0, name="factor"), slow

print(float(step(tf.constant(4.0))[0]))
"""


def lines_under(heading):
    text = (ROOT / "docs/capture.md").read_text(encoding="utf-8")
    return re.search(rf"#+ {heading}\n.*?```python\n(.*?)```", text, re.DOTALL)[1]


def names_in(path):
    return [row["name"] for row in costviewer.open(path).report(top=None)["rows"] if row["value"]]


def test_a_model_and_its_training_step(tmp_path, run_script):
    run_script(tmp_path, lines_under("Measure from Python"))
    assert "/hidden/" in names_in(tmp_path / "forward.pb")[0]
    names = names_in(tmp_path / "train.pb")
    assert any(name.startswith("gradient_tape/") for name in names)
    assert any(name.startswith("adam/") for name in names)


def test_a_session_and_the_device_list(tmp_path, run_script):
    run_script(tmp_path, lines_under("Costs from a session") + lines_under("The device list"))
    assert costviewer.open(tmp_path / "session.pb").message.cost_graph.node
    assert any(name.startswith("gradients/") for name in names_in(tmp_path / "session.pb"))
    assert costviewer.open(tmp_path / "devices.txt").message.device[0].name == "/device:CPU:0"


def test_tensorflow_writes_the_function_cache_and_loads_our_edit(tmp_path, run_script):
    script = lines_under("The function cache") + SLOW_TO_OPTIMISE
    for turns in (600, 1800, 5400):
        assert run_script(tmp_path, script, turns) == "12.0\n"
        if cached := list(tmp_path.glob("graph_cache/*step*")):
            break
    document = costviewer.open(cached[0])
    assert document.kind == "optimized_function"
    with document.edit() as builder:
        builder.node("factor").child("attr", "value").child("tensor").set("float_val", [5.0])
        builder.node("factor").rename("scale")
        builder.node("mul").rename("product")
    document.save()
    assert run_script(tmp_path, script, turns) == "20.0\n"

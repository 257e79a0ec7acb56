"""`costviewer.capture`, called from one script that has run eager code and has no main guard."""

import json

import pytest

import costviewer

SCRIPT = """
import json, keras, numpy as np, tensorflow as tf
from keras import layers
import costviewer

with open("starts.txt", "a") as file:
    file.write("started\\n")
facts = {}

def capture(name, *arguments):
    try:
        costviewer.capture(*arguments, steps=2).save(name + ".pb")
    except costviewer.Error as error:
        facts[name] = str(error)

class Custom(keras.Model):
    def __init__(self):
        super().__init__(name="custom")
        self.hidden = layers.Dense(64, name="hidden")

    def call(self, inputs):
        return self.hidden(inputs["a"]) + inputs["b"]

model, batch = Custom(), {"a": tf.ones((5, 3)), "b": np.ones((5, 64), "float32")}
model(batch)
capture("custom", model, batch)

@tf.function(jit_compile=True)
def step(batch, rate):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(batch) ** 2)
    model.hidden.kernel.assign_sub(rate * tape.gradient(loss, model.hidden.kernel))

before = model.hidden.kernel.numpy()
capture("step", step, batch, 0.01)
facts["unchanged"] = bool((before == model.hidden.kernel.numpy()).all())

words = layers.TextVectorization(vocabulary=["a", "b"], output_sequence_length=4, name="words")
text = keras.Input((1,), dtype="string", name="Text-In")
capture("table", keras.Sequential([text, words, layers.Embedding(9, 4)], name="text"))
capture("constant", lambda: tf.matmul(tf.ones((64, 64)) * 2, tf.ones((64, 64)) * 3))
capture("misfit", model, {"a": tf.ones((5, 7)), "b": tf.ones((5, 64))})
capture("fails", lambda at: tf.gather(tf.range(3.0), at), np.array([7]))
print(json.dumps(facts))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("captures")


@pytest.fixture(scope="module", autouse=True)
def facts(folder, run_script):
    return json.loads(run_script(folder, SCRIPT).splitlines()[-1])


def ops_in(path):
    return {row["name"] for row in costviewer.open(path).report(by="op", top=None)["rows"]}


def test_the_calling_script_is_not_run_again(folder):
    assert (folder / "starts.txt").read_text() == "started\n"


def test_sizes_and_aliases_are_true_though_eager_code_ran(folder):
    nodes = costviewer.open(folder / "custom.pb").message.cost_graph.node
    [dense] = [n for n in nodes if n.name.startswith("custom/hidden/") and n.input_info]
    assert (dense.output_info[0].size, dense.output_info[0].alias_input_port) == (5 * 64 * 4, -1)


def test_a_compiled_step_that_returns_nothing_is_measured_and_changes_no_weight(folder, facts):
    assert {"MatMul", "AssignVariableOp"} <= ops_in(folder / "step.pb")
    assert facts["unchanged"]


def test_a_lookup_table_comes_along(folder):
    assert "LookupTableFindV2" in ops_in(folder / "table.pb")


def test_a_function_with_no_input_is_not_folded_away(folder):
    assert "MatMul" in ops_in(folder / "constant.pb")


def test_failures_name_the_model_and_the_cause(facts):
    assert facts["misfit"].startswith("custom: TensorFlow can't trace it: ")
    assert "(5, 7)" in facts["misfit"]
    assert facts["fails"] == "model: it fails when run: indices[0] = 7 is not in [0, 3)"

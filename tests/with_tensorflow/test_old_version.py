"""Beside the oldest TensorFlow that capture works with: `make test-old-tensorflow`."""

import subprocess
import sys

import costviewer

SCRIPT = """
import keras, numpy as np
import costviewer

model = keras.Sequential(
    [keras.Input((6, 4)), keras.layers.GRU(8, name="gru"), keras.layers.Dense(3, name="head")]
)
model.compile("adam", "sparse_categorical_crossentropy")
model.save("model.keras")
costviewer.capture(model, np.ones((2, 6, 4), "float32"), steps=2).save("forward.pb")
"""


def layers_in(path):
    return {row["name"]: row for row in costviewer.open(path).report(by="layer")["rows"]}


def test_a_model_is_measured_from_python_and_trained_from_its_file(tmp_path, run_script):
    run_script(tmp_path, SCRIPT)
    assert layers_in(tmp_path / "forward.pb")["gru"]["forward"] > 0
    command = "-m costviewer capture model.keras --train --steps 2 -o train.pb"
    subprocess.run([sys.executable, *command.split()], cwd=tmp_path, check=True)
    head = layers_in(tmp_path / "train.pb")["head"]
    assert head["parameters"] == 27 and min(head["forward"], head["backward"], head["update"]) > 0

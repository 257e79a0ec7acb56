"""Which labels are made up for a model's loss."""

SCRIPT = """
import keras, numpy as np
from keras import losses
from costviewer.measure.training import training_step

class Smoothed(losses.SparseCategoricalCrossentropy):
    pass

def sparse_own(labels, outputs):
    return losses.sparse_categorical_crossentropy(labels, outputs)

for loss in (
    losses.SparseCategoricalCrossentropy(name="xent"),
    Smoothed(name="smoothed"),
    "sparse_categorical_crossentropy",
    losses.sparse_categorical_crossentropy,
    sparse_own,
    losses.MeanAbsoluteError(name="sparse_code"),
    "mse",
):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
    model.compile("sgd", loss)
    step, batch, _ = training_step(model, (np.ones((2, 4), "float32"),))
    step(*batch)
    print(batch[1].dtype)
"""


def test_a_loss_takes_classes_by_what_it_is_and_not_by_its_name(tmp_path, run_script):
    assert run_script(tmp_path, SCRIPT).split() == ["int32"] * 5 + ["float32"] * 2

import numpy as np
import pytest

from costviewer import Error
from costviewer.measure.inputs import Sizes, made_up

IMAGE = {"image": [None, None, None, 3]}


@pytest.mark.parametrize(
    ("sizes", "inputs", "shapes"),
    [
        (Sizes(), {"x": [None, 4]}, {"x": (1, 4)}),
        (Sizes(8), {"x": [None, 4], "k": [3], "rate": []}, {"x": (8, 4), "k": (3,), "rate": ()}),
        (Sizes(8, {"image": (5, 6, 3)}), IMAGE, {"image": (8, 5, 6, 3)}),
        (Sizes(None, {"": (2, 5, 6, 3)}), IMAGE, {"image": (2, 5, 6, 3)}),
        (Sizes(None, {"x": ()}), {"x": None}, {"x": ()}),
    ],
)
def test_open_dimensions_are_filled(sizes, inputs, shapes):
    assert sizes.complete(inputs) == shapes


@pytest.mark.parametrize(
    ("sizes", "inputs", "cause"),
    [
        (Sizes(), IMAGE, "open shape [?, ?, ?, 3]; give it with --shape image=N,N,3"),
        (Sizes(), {"x": None}, "no known shape; give it with --shape x=N,N,..."),
        (Sizes(None, {"image": (5, 6, 4)}), IMAGE, "[5, 6, 4] does not fit"),
        (Sizes(None, {"image": (5,)}), IMAGE, "[5] does not fit"),
        (Sizes(None, {"img": (5,)}), IMAGE, "no input “img”; its inputs are: image"),
        (Sizes(None, {"": (5,)}), {"a": [None], "b": [None]}, "needs an input's name"),
        (Sizes(8), {"x": [1, 4]}, "a batch of 8 fits none of its inputs: x [1, 4]"),
    ],
)
def test_what_is_missing_or_wrong_is_named(sizes, inputs, cause):
    with pytest.raises(Error) as caught:
        sizes.complete(inputs)
    assert cause in str(caught.value)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.uint8, np.bool_, object])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_made_up_values_have_the_shape_and_type(dtype, shape):
    values = made_up(shape, dtype)
    assert (values.shape, values.dtype) == (shape, dtype)

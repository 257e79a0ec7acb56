import pytest

from costviewer.graph.devices import device_name, short_device


@pytest.mark.parametrize(
    "spelling",
    ["/gpu:1", "GPU:1", "/device:GPU:1", "/job:localhost/replica:0/task:0/device:GPU:1"],
)
def test_all_spellings_are_one_device(spelling):
    assert short_device(spelling) == "GPU:1"


def test_devices_of_different_tasks_stay_apart():
    assert device_name("/job:worker/task:0/gpu:0") != device_name("/job:worker/task:1/gpu:0")


@pytest.mark.parametrize("spelling", ["/job:ps", "/job:ps/task:0", "/device:GPU:*", ""])
def test_a_partial_name_stands_for_itself(spelling):
    assert short_device(spelling) == spelling

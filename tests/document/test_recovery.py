import json
import random
import zipfile

import pytest
from support import cost_graph, sample

from costviewer import Document, Error
from costviewer.document import recovery
from costviewer.document.opening import open_path


@pytest.fixture
def crashed(tmp_path):
    """An edited file whose program ended before it was saved, and its recovery file."""
    path = tmp_path / "two.pb"
    path.write_bytes(sample("two_graphs.delimited.pb").read_bytes())
    file = open_path(path, part=2)
    with Document(file).edit() as b:
        b.node("block1/Relu").rename("act")
    recovery.Snapshot.of(file).write(tmp_path / "a.recovery")
    return file, tmp_path / "a.recovery"


def test_edits_come_back_as_one_step_on_their_file(crashed):
    lost, path = crashed
    file = recovery.restore(path)
    assert (file.message, file.storage.path, file.modified) == (
        lost.message,
        lost.storage.path,
        True,
    )
    assert "act" in file.graph().names
    file.go_to(0)
    assert file.message == lost.storage.saved_message()


@pytest.mark.parametrize("change", [lambda p: p.unlink(), lambda p: p.write_bytes(b"other")])
def test_edits_to_a_file_that_has_since_changed_come_back_as_a_new_file(crashed, change):
    lost, path = crashed
    change(lost.storage.path)
    file = recovery.restore(path)
    assert (file.message, file.storage.path, file.name) == (
        lost.message,
        None,
        "two.pb (recovered)",
    )


def test_a_version_1_file_is_still_read():
    file = recovery.restore(sample("version1.recovery"))
    assert (file.name, file.message) == ("step.pb (recovered)", cost_graph("a 1", "b 900 a"))


def test_a_newer_version_is_left_to_a_newer_program(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.recovery", "w") as archive:
        archive.writestr("about.json", json.dumps({"version": recovery.VERSION + 1}))
    with pytest.raises(Error, match="a newer costviewer"):
        recovery.restore(tmp_path / "a.recovery")


def test_a_damaged_file_gives_the_edits_or_says_that_it_is_damaged(tmp_path):
    whole, chance, path = sample("version1.recovery").read_bytes(), random.Random(1), tmp_path / "r"
    for _ in range(300):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.choice([0, 1, 8, 12, 14, 255])
        path.write_bytes(data)
        try:
            assert recovery.restore(path).message == cost_graph("a 1", "b 900 a")
        except Error as error:
            assert "damaged" in str(error)

import pytest
from support import problems_of, sample

import costviewer


@pytest.fixture
def doc():
    return costviewer.open(sample("small_step.ofg.pb"))


def test_control_returns_follow_a_rename_and_a_removal(doc):
    with doc.edit() as b:
        b.node("count_call").rename("tally")
        b.node("dense/MatMul/ReadVariableOp").remove(join=True)
    assert doc.message.node_name_to_control_ret == {"tally": "count_call"}
    # It now reads the variable's handle in place of its value.
    assert [node for _, node, _ in problems_of(doc)] == ["dense/MatMul"]


def test_a_new_node_is_placed_so_that_tensorflow_takes_the_file(doc):
    with doc.edit() as b:
        assert b.add_node("extra").get("device") == b.node("Sum").get("device")


@pytest.mark.parametrize(
    ("spoil", "severity", "node", "message"),
    [
        (lambda b: b.node("Sum").clear("device"), "error", "Sum", "no device"),
        (lambda b: b.root.put("node_name_to_control_ret", "z", "z"), "error", None, "no node"),
        (lambda b: b.root.set("num_return_nodes", 4), "warning", None, "counts disagree"),
    ],
)
def test_each_fault_is_one_problem(doc, spoil, severity, node, message):
    with doc.edit() as b:
        spoil(b)
    [found] = problems_of(doc)
    assert found[:2] == (severity, node)
    assert message in found[2]


def test_a_return_type_that_differs_from_its_node_is_found_and_compared(doc):
    whole = costviewer.open(sample("small_step.ofg.pb"))
    assert doc.diff(whole)["changed_fields"] == []
    with doc.edit() as b:
        b.root.put("ret_types", 0, "int32")
    ((_, _, message),) = problems_of(doc)
    assert message.startswith("ret_types has int32 for result 0") and "float32" in message
    field = {"name": "ret_types", "what": "field", "old": "float32", "new": "int32"}
    assert doc.diff(whole)["changed_fields"] == [field]


def test_an_edit_inside_a_library_function_is_a_change():
    old, new = (costviewer.open(sample("library.graph.pbtxt")) for _ in range(2))
    with new.edit() as b:
        b.root.child("library").child("function", 0).child("node_def", 0).set("op", "Other")
    (change,) = new.diff(old)["changed_fields"]
    assert change["name"] == old.message.library.function[0].signature.name
    assert change["what"] == "function"

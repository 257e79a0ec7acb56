"""Random edits of each kind: references hold, the live graph is right, and all can be undone."""

import re
from contextlib import suppress

import pytest
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from support import facts, opened, sample, seeded

from costviewer import Error
from costviewer.document.edit import Edit
from costviewer.files.writing import canonical

CASES = [
    ("unknown_fields.cost.pb", None),
    ("repeated_ids.cost.pb", None),
    ("rnn_while_train.cost.pb", None),
    ("small_step.ofg.pb", None),
    ("library.graph.pbtxt", None),
    ("library.graph.pbtxt", "scale"),
    ("saved_model.pb", "__inference___call___18"),
    ("mlp_train.runmeta.pb", None),
    ("cnn_4cpu_train.runmeta.pb", None),
    ("mlp_train.trace_only.runmeta.pb", None),
    ("cnn.transfer.pb", None),
    ("devices_4gpu.txt", None),
]
# An edit may leave a graph half finished. It may never leave a loose reference.
ALLOWED = re.compile(
    r"Return counts disagree|has no entry in ret|needs the attribute|takes \d+ input|"
    r"gets \w+ from|comes before a data input|variable|the index|Its index|full name|"
    r"must (be|have) at least"
)
NAMES = ["new", "a/b", "x", "/gpu:5", "/cpu:1"]
VALUES = {
    "compute_cost": 12,
    "temporary_memory_size": "1 KiB",
    "inaccurate": True,
    "device": "/gpu:3",
    "id": 1000,
    "node_id": 1000,
    "padding_id": "SAME",
    "type_name": "Relu",
    "memory_limit": 5,
}


def set_value(edit, node, other, n):
    known = [field for field in VALUES if field in node.build().DESCRIPTOR.fields_by_name]
    if known:
        node.set(known[n % len(known)], VALUES[known[n % len(known)]])


def shuffle(field):
    def verb(edit, node, other, n):
        if n % 2:
            node.move_item(field, 0, -1)
        else:
            node.remove_item(field, 0)

    return verb


def edit_side_list(edit, node, other, n):
    outputs = edit.root.child("node_output_info", n % 5).add("max_byte_size", n)
    outputs.remove_item("max_byte_size", n % 2)


VERBS = [
    set_value,
    lambda edit, node, other, n: node.rename(NAMES[n % len(NAMES)]),
    lambda edit, node, other, n: node.merge_from({"name": f"merged{n}"}),
    lambda edit, node, other, n: node.remove(join=bool(n % 2)),
    lambda edit, node, other, n: edit.nodes([node.get("name"), other]).remove(join=bool(n % 2)),
    lambda edit, node, other, n: node.duplicate().duplicate(),
    lambda edit, node, other, n: node.connect(f"^{other}"),
    lambda edit, node, other, n: edit.node(other).disconnect(node.get("name")),
    lambda edit, node, other, n: edit.add_node(NAMES[n % len(NAMES)]),
]
_COST_VERBS = [
    shuffle("output_info"),
    shuffle("input_info"),
    lambda edit, node, other, n: node.connect(f"{other}:{n % 2}"),
    lambda edit, node, other, n: node.add("output_info", {"size": n}),
    lambda edit, node, other, n: edit.nodes([other]).scale("output_size", n),
    lambda edit, node, other, n: edit.recompute_totals(),
]
_NODE_DEF_VERBS = [
    shuffle("input"),
    lambda edit, node, other, n: edit.add_node(f"id{n}", op="Identity").connect(node.get("name")),
    lambda edit, node, other, n: node.put("attr", "_output_shapes", {"list": {"shape": [{}] * 9}}),
]
OWN_VERBS = {
    "Node": _COST_VERBS,
    "NodeDef": _NODE_DEF_VERBS,
    "GraphTransferNodeInfo": [edit_side_list, lambda edit, node, other, n: node.connect(other)],
    "DeviceAttributes": [
        lambda edit, node, other, n: edit.link(node.get("name"), other, both=True, strength=n),
        lambda edit, node, other, n: edit.unlink(node.get("name"), other),
    ],
}
numbers = st.integers(0, 999)


class Editing(RuleBasedStateMachine):
    def __init__(self, name, function):
        super().__init__()
        self.file, self.function = opened(sample(name).read_bytes()), function
        self.states = [canonical(self.file.message)]

    @rule(steps=st.lists(st.tuples(numbers, numbers, numbers, numbers), min_size=1, max_size=3))
    def edit(self, steps):
        position = self.file.history.position
        with suppress(Error), self.file.edit("Random") as editors:
            for verb, first, distance, n in steps:
                self.apply(editors, verb, first, distance, n)
        if self.file.history.position > position:
            self.states[position + 1 :] = [canonical(self.file.message)]

    def apply(self, editors, verb, first, distance, n):
        edit, names = Edit(editors, self.function), editors(self.function).structure.names
        if len(names) < 3:
            return
        node = edit.node(names[first % len(names)])
        verbs = VERBS + OWN_VERBS.get(node.build().DESCRIPTOR.name, [])
        # Nodes that are near in the file are often connected.
        verbs[verb % len(verbs)](edit, node, names[(first + distance % 7 - 2) % len(names)], n)

    @rule(position=numbers)
    def travel(self, position):
        self.file.go_to(position % len(self.states))

    @invariant()
    def the_message_is_as_it_was_at_this_point_of_its_history(self):
        assert canonical(self.file.message) == self.states[self.file.history.position]

    @invariant()
    def no_reference_is_loose(self):
        messages = [problem.message for problem in self.file.problems()]
        assert not [text for text in messages if not ALLOWED.search(text)]

    @invariant()
    def the_live_graph_equals_one_derived_afresh(self):
        file = self.file
        message = type(file.message).FromString(canonical(file.message))
        adapter = file.functions()[self.function] if self.function else file.kind.adapter(message)
        assert facts(file.graph(self.function)) == facts(adapter.read(message))

    def teardown(self):
        self.file.go_to(0)
        assert canonical(self.file.message) == self.states[0]


@pytest.mark.parametrize(("name", "function"), CASES)
def test_random_edits_keep_a_file_whole(name, function):
    limits = seeded(10, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Editing(name, function), settings=limits)

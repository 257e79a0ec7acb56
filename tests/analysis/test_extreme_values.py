"""Sums past 64 bits are exact, and negative costs are remarked on."""

import json

import pytest
from click.testing import CliRunner
from support import cost_graph, document, problems_of

from costviewer.cli import main

MOST = 2**63 - 1


def vast(cost=MOST):
    """A chain of three on two devices, in which every value is the largest."""
    graph = cost_graph(f"s/a {cost}", f"s/b {cost} s/a", f"s/c {cost} s/b s/a")
    for node in graph.node:
        node.output_info[0].size = node.temporary_memory_size = MOST
        node.output_info.add(size=MOST, alias_input_port=-1)
    graph.node[2].device = "/gpu:0"
    return graph


def test_every_sum_of_a_report_is_exact():
    doc = document(vast())
    report = doc.report(by="scope")
    assert report["total"] == report["rows"][0]["value"] == 3 * MOST
    assert report["critical_path"] == 3 * MOST
    assert report["transfer_bytes"] == 2 * MOST
    assert report["peak_memory"] >= 3 * MOST
    sizes = doc.report("output_size")
    assert (sizes["total"], sizes["rows"][0]["value"]) == (6 * MOST, 2 * MOST)


def test_slack_past_64_bits_is_exact():
    graph = cost_graph(f"a {MOST}", f"b {MOST} a", f"c {MOST} b", "aside 1")
    assert document(graph).report("slack")["rows"][-1]["value"] == 3 * MOST - 1


def test_a_change_past_64_bits_is_exact():
    diff = document(vast()).diff(document(vast(-MOST)))
    assert [row["change"] for row in diff["rows"]] == [2 * MOST] * 3


def test_the_turns_of_a_trace_add_up_past_64_bits():
    record = f'node_stats {{ node_name: "a" op_end_rel_micros: {MOST} }}'
    doc = document(f'step_stats {{ dev_stats {{ device: "/cpu:0" {record * 3} }} }}')
    assert doc.report()["total"] == 3 * MOST


@pytest.mark.parametrize("metric", ["compute_cost", "output_size", "slack"])
@pytest.mark.parametrize("view", ["groups", "flat"])
def test_vast_values_are_exported(tmp_path, metric, view):
    graph = vast()
    graph.node.add(name="aside", id=9, compute_cost=1)
    (path := tmp_path / "vast.pb").write_bytes(graph.SerializeToString())
    options = ["--metric", metric, "--view", view, "-o", str(tmp_path / "out.json")]
    CliRunner().invoke(main, ["export", str(path), *options], catch_exceptions=False)
    values = [box["value"] or 0 for box in json.loads((tmp_path / "out.json").read_text())["boxes"]]
    assert min(values) >= 0 and max(values) >= MOST


def test_a_negative_cost_is_a_warning_and_a_note():
    doc = document(cost_graph("a -5", "b 7 a"))
    assert problems_of(doc) == [
        ("warning", "a", "Its compute_cost is negative (-5), which lowers the sums.")
    ]
    assert doc.report()["total"] == 2
    assert any("negative" in note for note in doc.report()["notes"])

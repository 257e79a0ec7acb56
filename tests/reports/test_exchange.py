import io
import re

import networkx as nx
import pytest
from support import cost_graph, opened

from costviewer.reports import exchange

HOSTILE = ["<b>x</b>", '"]; evil -> x; "', "back\\", "\x1b[31mred\n", "&lt;"]
SHOWN = [*HOSTILE[:3], "\\x1b[31mred\\n", "&lt;"]


@pytest.fixture
def graph():
    message = cost_graph("a 1", "b 2 a", "c 3 ^b", "d 4", "e 5")
    for node, name in zip(message.node, HOSTILE, strict=True):
        node.name = name
    return opened(message).graph()


def test_graphml_has_names_as_text_and_costs_as_numbers(graph):
    read = nx.read_graphml(io.BytesIO(exchange.graphml(graph)))
    assert dict(read.nodes(data="compute_cost")) == dict(zip(SHOWN, range(1, 6), strict=True))
    assert [kind for _, _, kind in read.edges(data="kind")] == ["data", "control"]


def test_in_dot_a_name_never_leaves_its_quotes(graph):
    text, string = exchange.dot(graph).decode(), r'"((?:[^"\\]|\\.)*)"'
    names = re.findall(rf"(?m)^  {string} \[", text)
    assert [re.sub(r"\\(.)", r"\1", name) for name in names] == SHOWN
    assert re.sub(string, "", text).count("->") == 2
    assert 'label="&amp;lt;"' in text


def test_namesakes_stay_apart():
    message = cost_graph("a 1", "b 2", "a#2 3")
    message.node[1].name = "a"
    assert list(exchange.to_networkx(opened(message).graph())) == ["a", "a#3", "a#2"]

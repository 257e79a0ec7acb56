"""More devices: never a worse answer, and never much more memory or a longer wait to cancel."""

import json
import random
import tracemalloc

import pytest
from support import cost_graph, document, opened

from costviewer import Error
from costviewer.analysis.placement import listing, search
from costviewer.document import placing
from costviewer.graph.arrays import ints
from costviewer.progress import CancelledError

FAST = {"overhead": 0, "bandwidth": "100GB/s", "latency": "5us"}


@pytest.fixture(autouse=True)
def few_trials(monkeypatch):
    monkeypatch.setattr(search, "_MOST_TRIALS", 40)


def gpus(count):
    return [f"GPU:{number}" for number in range(count)]


def tangle(seed, size=60):
    chance, lines = random.Random(seed), ["n0 1"]
    for node in range(1, size):
        inputs = {f"n{chance.randrange(node)}" for _ in range(2)}
        lines.append(f"n{node} {chance.randrange(1, 100)} {' '.join(sorted(inputs))}")
    message = cost_graph(*lines)
    for node in message.node:
        node.persistent_memory_size = chance.randrange(2000)
    return message


def search_of(message, count):
    file, targets = opened(message), placing.targets_from(gpus(count))
    given = placing.given_machine(file, None, FAST)
    return placing.SearchJob.of(file, None, given, targets, ints()).search()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("machine", ["even", "uneven", "small"])
def test_one_more_device_never_gives_a_longer_step(tmp_path, seed, machine):
    chance, targets, steps = random.Random(seed), ["CPU:0", *gpus(9)], []
    figures = {
        "even": {},
        "uneven": {"devices": {name: {"speed": chance.choice([0.5, 1, 3])} for name in targets}},
        "small": {"memory": 25_000},
    }
    (path := tmp_path / "machine.json").write_text(json.dumps(figures[machine]))
    for count in range(1, len(targets) + 1):
        try:
            found = document(tangle(seed)).place(targets[:count], machine=path, **FAST)
            steps.append(found["step_time"])
        except Error:
            assert not steps
    assert steps == sorted(steps, reverse=True) and steps[-1] < steps[0]


def test_the_search_on_more_devices_begins_as_that_on_fewer(monkeypatch):
    def tried(count):
        found, placements = search_of(tangle(0), count), []
        simulate = (simulator := found.present.simulator).run
        monkeypatch.setattr(simulator, "run", lambda at: placements.append(at) or simulate(at))
        found.run(lambda *_: None)
        return [each.tolist() for each in placements]

    fewer, more = tried(4), tried(8)
    assert more[: len(fewer)] == fewer and len(more) > len(fewer)


def test_the_order_in_which_devices_are_typed_changes_nothing():
    first, second = document(tangle(1)), document(tangle(1))
    assert first.place(gpus(11), **FAST) == second.place(gpus(11)[::-1], **FAST)
    assert first.message == second.message


@pytest.mark.parametrize("count", [5, 13, 64])
def test_every_device_is_used_where_each_one_pays(count):
    wide = cost_graph(*(f"n{number} 100" for number in range(count)))
    assert document(wide).place(gpus(count), **FAST)["step_time"] == 100


def test_a_graph_that_fits_only_on_all_of_an_odd_number_of_devices_is_placed():
    chain = cost_graph("n0 10", *(f"n{number} 10 n{number - 1}" for number in range(1, 11)))
    for node in chain.node:
        node.persistent_memory_size = 10_000
    found = document(chain).place(gpus(11), memory=11_000, **FAST)
    assert [each["nodes"] for each in found["devices"]] == [1] * 11


def test_memory_does_not_grow_with_pairs_of_devices_times_tensors():
    found = search_of(tangle(0, 400), 64)
    simulator, targets = found.present.simulator, found.freedom.targets
    lister = listing.Lister(simulator, found.freedom, simulator.least_lengths(targets))
    tracemalloc.start()
    try:
        lister.draft(listing.Style(targets), lambda: None)
        # A number for each pair and tensor would be 10 MB.
        assert tracemalloc.get_traced_memory()[1] < 3e6
    finally:
        tracemalloc.stop()


def test_a_search_can_be_cancelled_inside_its_first_draft(monkeypatch):
    found, occupy, scheduled = search_of(tangle(0, 2000), 64), listing._occupy, []
    monkeypatch.setattr(listing, "_occupy", lambda *given: scheduled.append(occupy(*given)))

    def cancel_once_drafting(stage, done):
        if scheduled:
            raise CancelledError

    with pytest.raises(CancelledError):
        found.run(cancel_once_drafting)
    assert len(scheduled) <= 256 and found.result().schedule.step == found.alone

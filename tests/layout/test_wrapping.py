import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from layout.test_layered import (
    EVERY_EDGE,
    STYLES,
    assert_sound,
    chain,
    diagram_of,
    diagrams,
    routes,
    seeded,
)

from costviewer.layout.layered.pipeline import layered
from costviewer.layout.wrapping import wrapped


@seeded
@given(diagrams(), st.sampled_from(STYLES), st.sampled_from([0.5, 1.6, 6, 40]))
def test_wrapping_keeps_a_drawing_sound_and_keeps_its_edges(diagram, style, aspect):
    whole = layered(diagram, style)
    placement = wrapped(diagram, whole, aspect)
    assert_sound(diagram, placement)
    assert np.array_equal(np.diff(placement.starts) > 0, np.diff(whole.starts) > 0)
    assert max(placement.width / aspect, placement.height) <= max(
        whole.width / aspect, whole.height
    )


def test_a_deep_drawing_takes_the_shape_of_the_window_and_reads_in_order():
    diagram = diagram_of(1000, chain(1000))
    placement = wrapped(diagram, layered(diagram), 1.6)
    assert 1.1 < placement.width / placement.height < 2
    assert np.array_equal(np.lexsort((placement.y, placement.x)), np.arange(1000))


def test_a_drawing_that_fits_is_left_alone():
    diagram = diagram_of(2, chain(2))
    whole = layered(diagram)
    assert wrapped(diagram, whole, 1.6) is whole


def test_cuts_go_where_few_edges_cross():
    skips = [(node, node + 4) for node in range(0, 396, 4)]
    # Every second block has no skip, and so only the chain crosses it.
    diagram = diagram_of(400, chain(400) + [skip for skip in skips if skip[0] % 8])
    placement = wrapped(diagram, layered(diagram), 0.5)
    detoured = np.flatnonzero(np.diff(placement.starts) > np.diff(layered(diagram).starts))
    assert len(detoured)
    assert (detoured < 399).all()


def test_edges_over_many_columns_take_separate_lanes_in_both_directions():
    diagram = diagram_of(200, [*chain(200), (0, 199), (198, 1)], [2] * 200 + [1])
    placement = wrapped(diagram, layered(diagram, EVERY_EDGE), 1.6)
    assert_sound(diagram, placement)
    forward, backward = routes(placement)[-2:]
    # They pass above the columns between, and do not wind through each.
    for route in (forward, backward):
        assert np.abs(np.diff(route, axis=0)).sum() < placement.width + 3 * placement.height
    assert not set(map(tuple, forward)) & set(map(tuple, backward))

from hypothesis import given
from hypothesis import strategies as st
from layout.test_layered import STYLES, assert_sound, diagrams, seeded

from costviewer.layout.layered import layered
from costviewer.layout.wrapping import wrapped


@seeded
@given(diagrams(), st.sampled_from(STYLES), st.sampled_from([0.5, 1.6, 6, 40]))
def test_any_wrapped_drawing_is_sound(diagram, style, aspect):
    assert_sound(diagram, wrapped(diagram, layered(diagram, style), aspect))

from support import run_released_program


def test_a_program_for_release_0_1_captures(tmp_path):
    run_released_program("capturing", tmp_path)

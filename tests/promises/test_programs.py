"""A program that was written against a release keeps working."""

import pytest
from support import run_released_program

JOBS = (
    *("report_check_and_diff", "convert_and_export", "windows"),
    *("reading", "editing_values", "editing_structure"),
)


@pytest.mark.parametrize("job", JOBS)
def test_a_program_for_release_0_1_runs(job, tmp_path):
    run_released_program(job, tmp_path)

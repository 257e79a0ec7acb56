import shutil

import pytest
from support import ROOT

from costviewer.measure.process import PORTABLE

pytestmark = pytest.mark.bundle


def test_the_bundle_does_the_main_job_wherever_it_is_copied(user):
    bundle = shutil.copytree(ROOT / "dist/costviewer", user.folder / "some place", symlinks=True)
    user.does_the_main_job(bundle / "costviewer", bundle / "_internal/costviewer")
    assert all((bundle / f"_internal/costviewer/{name}.py").is_file() for name in PORTABLE)

# PyInstaller's recipe for dist/costviewer/. `make bundle` runs it.
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from costviewer.measure.process import PORTABLE

packaging = Path(SPECPATH)
analysis = Analysis(
    [str(packaging / "launch.py")],
    # The package imports its parts by name when they are first used, which PyInstaller can't see.
    hiddenimports=collect_submodules("costviewer"),
    datas=[
        *collect_data_files("costviewer", excludes=["**/*.pyi"]),
        # `capture` hands these to another Python, as source.
        *collect_data_files("costviewer", True, includes=[f"{name}.py" for name in PORTABLE]),
        (str(packaging.parent / "LICENSE"), "."),
    ],
    excludes=["keras", "tensorflow", "tkinter"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="costviewer")
COLLECT(program, analysis.binaries, analysis.datas, name="costviewer")

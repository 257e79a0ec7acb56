"""A window's tabs and unsaved edits, kept where the next start finds them after a crash.

docs/editing.md defines the format.
"""

from pathlib import Path

VERSION = 2
SUFFIX = ".recovery"


def data_folder(path: Path) -> Path:
    """Where the steps and the copies are that this recovery file names."""
    return path.with_name(f"{path.name}.data")

"""The files that were last opened or saved."""

from pathlib import Path

from PySide6.QtCore import QSettings

_RECENT, _MOST_RECENT = "files/recent", 10


def recent_files() -> list[Path]:
    return [Path(name) for name in str(QSettings().value(_RECENT, "")).split("\n") if name]


def remember(path: Path | None) -> None:
    """None forgets them all."""
    paths = [path, *(other for other in recent_files() if other != path)] if path else []
    QSettings().setValue(_RECENT, "\n".join(map(str, paths[:_MOST_RECENT])))

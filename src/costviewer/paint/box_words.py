"""Sets the words of a box: the farther away it is, the fewer and the larger they are.

`least` is the smallest font size that can be read at the present zoom. Rectangles are relative to
the box's top left corner.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt

from costviewer.graph.text import printable
from costviewer.layout.box_sizes import GROUP_TITLE_SIZE, OPERATION_TITLE_SIZE, is_like_an_op_type
from costviewer.paint.drawing import LEFT, RIGHT, elided, text_width

# The largest font sizes at which an operation's box holds its name, and two lines.
_WITH_NAME, _TWO_LINES = 15, 18
# The largest at which a group's box holds three lines, and two.
THREE_LINES, _TWO_GROUP_LINES = 15, 24
_GROUP_MARGIN, _ICON_ROOM = 9.0, 19.0
_SHORTEST_NAME = 40.0
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])|(?<=[^_][_.-])")


class Words(NamedTuple):
    rect: QRectF
    text: str
    size: int
    bold: bool = False
    align: Qt.AlignmentFlag = LEFT


def _row(left: float, middle: float, width: float) -> QRectF:
    return QRectF(left, middle - 10, width, 20)


def _first_fitting(texts: Iterable[str], width: float, size: int) -> str:
    return next((text for text in map(printable, texts) if text_width(text, size) <= width), "")


def _on_one_line(row: QRectF, text: str, size: int, least: int, bold: bool) -> list[Words]:
    """The whole text, smaller or lighter if need be, or nothing."""
    for is_bold in (True, False) if bold else (False,):
        for smaller in range(max(size, least), max(least, 11) - 1, -1):
            if text_width(text, smaller, is_bold) <= row.width():
                return [Words(row, text, smaller, is_bold)]
    return []


def _on_two_lines(rows: tuple[QRectF, QRectF], text: str, size: int) -> list[Words]:
    """The whole text, broken between two of its words, or nothing."""
    starts = (match.start() for match in _WORD_START.finditer(text))
    for start in sorted(starts, key=lambda start: abs(2 * start - len(text))):
        lines = [Words(rows[0], text[:start], size), Words(rows[1], text[start:], size)]
        if all(text_width(line.text, size) <= line.rect.width() for line in lines):
            return lines
    return []


@lru_cache(maxsize=4096)
def operation_words(
    title: str, name: str, value: str, size: tuple[float, float], margin: float, least: int
) -> list[Words]:
    """The op type, whole or not at all, above the name and the value."""
    width, middle = size[0] - 2 * margin, size[1] / 2
    # Large letters need the whole height, and reach farther below their line's middle than above.
    rows = (-8.5, 0, 9) if least <= OPERATION_TITLE_SIZE else (-10, -1, 8)
    upper, centre, lower = (_row(margin, middle + down, width) for down in rows)
    has_second_line = least <= _TWO_LINES and bool(value or (name and least <= _WITH_NAME))
    row = upper if has_second_line else centre
    if not (words := _on_one_line(row, title, OPERATION_TITLE_SIZE, least, True)):
        words = _on_two_lines((upper, lower), title, max(least, 11)) if least <= _TWO_LINES else []
        return words or _on_one_line(centre, value, least, least, False)
    if has_second_line:
        value_size, name_size = max(11, least), max(10, least)
        words.append(Words(lower, value, value_size, align=RIGHT if least <= _WITH_NAME else LEFT))
        room = width - (text_width(value, value_size) + 6 if value else 0)
        if least <= _WITH_NAME and room >= _SHORTEST_NAME:
            words.append(Words(lower, _tail(name, room, name_size), name_size))
    return words


def _tail(path: str, width: float, size: int) -> str:
    """As much of a path's end as fits. A scope that is named after an op is not cut in two."""
    path = printable(path[-400:])
    tail = elided(path, width, size, False, Qt.TextElideMode.ElideLeft)
    cut, _, rest = tail.partition("/")
    if tail == path or not rest:
        return tail
    part = path.removesuffix(f"/{rest}").rpartition("/")[2]
    return f"…/{rest}" if len(cut) < 5 or is_like_an_op_type(part) else tail


class GroupTexts(NamedTuple):
    title: str
    is_op_type: bool
    is_invented: bool
    scope: str
    # Of each of these, the first that fits is shown.
    headings: tuple[str, ...]
    figures: tuple[str, ...]


@lru_cache(maxsize=4096)
def group_words(texts: GroupTexts, box_width: float, strip_width: float, least: int) -> list[Words]:
    """A heading, the title and the figures; from farther away, only two of them, then the title."""
    width = box_width - 2 * _GROUP_MARGIN - 4
    if least > _TWO_GROUP_LINES:
        row = _row(_GROUP_MARGIN, 26, width)
        return _on_one_line(row, printable(texts.title[-400:]), least, least, False)
    if least > THREE_LINES:
        upper = _row(_GROUP_MARGIN, 13, width - _ICON_ROOM + 4)
        lower = _row(_GROUP_MARGIN, 37, width)
        figures = [Words(upper, _first_fitting(texts.figures, upper.width(), least), least)]
        if title := _title(lower, texts, least):
            return figures + title
        return _on_two_lines((upper, lower), texts.title, least) or figures
    above = _row(_GROUP_MARGIN, 10.5, width - _ICON_ROOM + 4)
    below = _row(_GROUP_MARGIN, 43, width - strip_width)
    small, size = max(10, least), max(12, least)
    heading = _first_fitting(texts.headings, above.width(), small)
    room = above.width() - (text_width(f"  {heading}", small) if heading else 0)
    if texts.scope and room >= _SHORTEST_NAME:
        heading = f"{_tail(f'{texts.scope}/', room, small)}  {heading}".rstrip()
    return [
        Words(above, heading, small),
        *_title(_row(_GROUP_MARGIN, 26.5, width), texts, least),
        Words(below, _first_fitting(texts.figures, below.width(), size), size),
    ]


def _title(row: QRectF, texts: GroupTexts, least: int) -> list[Words]:
    title = printable(texts.title[-400:])
    whole = _on_one_line(row, title, GROUP_TITLE_SIZE, least, not texts.is_invented)
    if whole or texts.is_op_type:
        return whole
    cut = Qt.TextElideMode.ElideRight if texts.is_invented else Qt.TextElideMode.ElideMiddle
    return [Words(row, elided(title, row.width(), max(least, 11), False, cut), max(least, 11))]

"""What to call the groups that have no name in the file."""

from collections.abc import Sequence

from costviewer.analysis.layers.names import stem

_TO = " … "


def counter(name: str) -> int:
    return int(name[len(stem(name)) + 1 :][-18:] or 0)


def stack_title(names: Sequence[str]) -> str:
    counters = list(map(counter, names))
    return f"{stem(names[0])}_[{min(counters)}-{max(counters)}]"


def range_title(titles: Sequence[str], keeps_order: bool = False) -> str:
    """Such as `block_[3-6]` or `conv2d_4 … concatenate`.

    With `keeps_order`, the first form is only for numbers that rise.
    """
    names = [title.removesuffix("_*").removesuffix(_TO.rstrip()) for title in titles]
    counters = list(map(counter, names)) if keeps_order else sorted(map(counter, names))
    is_series = counters == list(range(counters[0], counters[0] + len(names)))
    if len(names) > 1 and is_series and len(set(map(stem, names))) == 1:
        return stack_title(names)
    first, last = names[0].split(_TO)[0], names[-1].split(_TO)[-1]
    return first + (_TO.rstrip() if first == last else _TO + last) * (len(names) > 1)

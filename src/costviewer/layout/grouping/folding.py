"""Folds many siblings into few. Only runs of the flow's order fold, so no cycle can come of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from math import ceil

import numpy as np

from costviewer.analysis.layers.names import stem
from costviewer.graph.arrays import Ints
from costviewer.layout.grouping.group import Group, Sort
from costviewer.layout.grouping.titles import range_title
from costviewer.layout.grouping.wiring import Wiring

# Up to so many siblings stay as they are, then stay in their families, then stay in their regions.
_FEW, _SOME, _MANY = 12, 16, 28
_MOST_RUNS, _SHORTEST_RUN = 12, 4
_LONGEST_END = 6
_FAMILY_WORDS = 5


@dataclass(frozen=True)
class Folder:
    wiring: Wiring
    scope: str

    def folded(self, siblings: list[Group], is_region: bool = False) -> list[Group]:
        """They are in the order of the flow, and stay in it."""
        if len(siblings) > _FEW:
            siblings = self._in_families(siblings)
        if len(siblings) > (_MANY if is_region else _SOME):
            siblings = self._cut(siblings, self._at_waists(siblings))
        if len(siblings) > _MANY:
            siblings = self._cut(siblings, _around_blocks(siblings))
        if len(siblings) > _MANY:
            siblings = self._cut(siblings, self._into_runs(siblings))
        return siblings

    def joined(self, parts: list[Group], sort: Sort, title: str = "") -> Group:
        if len(parts) == 1:
            return parts[0]
        return Group(
            np.concatenate([part.nodes for part in parts]),
            title or range_title([part.title for part in parts], self._is_by_run(parts)),
            sort,
            self.scope,
            partial(self.folded, parts, sort is Sort.REGION),
            sum(part.layers for part in parts),
            stem(title.removesuffix("_*")) or f"{parts[0].likeness} and more",
            is_detail=parts[0].is_detail,
        )

    def _is_by_run(self, parts: list[Group]) -> bool:
        return self.wiring.run_times(parts) is not None

    def _cut(self, siblings: list[Group], cuts: Sequence[int]) -> list[Group]:
        bounds = pairwise([0, *cuts, len(siblings)])
        return [self.joined(siblings[first:end], Sort.REGION) for first, end in bounds]

    def _in_families(self, siblings: list[Group]) -> list[Group]:
        folded, taken = dict(enumerate(siblings)), np.zeros(len(siblings), bool)
        for prefix, first, end in _families(siblings):
            if not taken[first:end].any():
                taken[first:end] = True
                parts = [folded.pop(place) for place in range(first, end)]
                folded[first] = self.joined(parts, Sort.FAMILY, f"{prefix}_*")
        return [folded[place] for place in sorted(folded)]

    def _crossing(self, siblings: list[Group]) -> Ints:
        """How many siblings' outputs pass the gap before each one. It is 1 along a plain chain."""
        size, (source, target) = len(siblings), self.wiring.between(siblings)
        reach = np.arange(size)
        np.maximum.at(reach, source, target)
        # An input that is read all along, such as a mask, parts nothing.
        counts = (np.bincount(target, minlength=size) > 0) | (reach - np.arange(size) < size / 2)
        ends = np.bincount(reach[counts] + 1, minlength=size + 1)[:size]
        crossing: Ints = np.maximum(np.cumsum(counts) - counts - np.cumsum(ends), 1)
        return crossing

    def _at_waists(self, siblings: list[Group]) -> Sequence[int]:
        """Where all flows through one sibling. Between two such places lies a branching block."""
        size, crossing = len(siblings), self._crossing(siblings)[1:]
        cuts = np.flatnonzero(crossing == crossing.min()) + 1
        lengths = np.diff(cuts, prepend=0, append=size)
        if lengths.max() > 2 / 3 * size:
            return range(1, size)
        # What stands alone between two blocks, as an activation does, can end the first.
        is_tail = np.append((lengths[:-2] > 1) & (lengths[1:-1] == 1) & (lengths[2:] > 1), False)
        return list(map(int, cuts[~is_tail] if len(lengths) > _MANY else cuts))

    def _into_runs(self, siblings: list[Group]) -> list[int]:
        """Of like length, each starting with the same sort of sibling. Odd ends stay outside."""
        size, likeness = len(siblings), [sibling.likeness for sibling in siblings]
        counts, crossing = Counter(likeness), self._crossing(siblings)
        runs = min(_MOST_RUNS, size // _SHORTEST_RUN)
        usual = [place for place, like in enumerate(likeness) if counts[like] >= runs] or [0]
        first = min(usual[0], _LONGEST_END)
        end = max(usual[-1] + 1, size - _LONGEST_END) if len(usual) > 1 else size
        is_start = np.array([like == likeness[usual[0]] for like in likeness])
        length = max(ceil((end - first) / runs), _SHORTEST_RUN)
        cuts = [first]
        while end - cuts[-1] > length * 3 // 2:
            near = cuts[-1] + np.arange(length * 3 // 4, length * 3 // 2 + 1)
            astray = np.abs(near - cuts[-1] - length) / length
            cuts.append(int(near[np.argmin(2 * crossing[near] - is_start[near] + astray)]))
        return [cut for cut in (*range(first), *cuts, *range(end, size)) if cut]


def _around_blocks(siblings: list[Group]) -> Sequence[int]:
    """Plain layers in a row between blocks, as in a stem, become a block too if that is enough."""
    cuts, place = list[int](), 0
    for is_plain, run in groupby(siblings, lambda sibling: sibling.sort is Sort.LAYER):
        length = len(list(run))
        is_block = is_plain and _SHORTEST_RUN < length < _MANY
        cuts += [place] if is_block else range(place, place + length)
        place += length
    return cuts[1:] if 1 < len(cuts) <= _MANY else range(1, len(siblings))


def _families(siblings: list[Group]) -> Iterator[tuple[str, int, int]]:
    """Each one's prefix and run, the widest first. `conv4_block1_add` is of two."""
    members = dict[str, list[int]]()
    for place, sibling in enumerate(siblings):
        if sibling.sort in (Sort.LAYER, Sort.SCOPE):
            words = sibling.title.split("_")
            for count in range(min(len(words), _FAMILY_WORDS)):
                members.setdefault("_".join(words[: count + 1]), []).append(place)
    for prefix, places in sorted(members.items(), key=lambda m: (-len(m[1]), -len(m[0]))):
        first, end = places[0], places[-1] + 1
        if not (prefix and 1 < len(places) > (end - first) / 2 and end - first < len(siblings)):
            continue
        titles = [siblings[place].title for place in places]
        # `conv2d_7` and `conv2d_9` share only a class, and `block_2_add` is of `block_2`.
        is_counted = any(title[len(prefix) + 1 :].isdigit() for title in titles)
        is_series = all(title[len(prefix) + 1 :].split("_")[0].isdigit() for title in titles)
        is_series &= not prefix[-1].isdigit()
        if not (is_counted or is_series) and len(set(map(stem, titles))) > 1:
            yield prefix, first, end

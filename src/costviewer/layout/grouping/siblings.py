"""The children of one scope in the order of the flow: where to cut them, and what to call a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from costviewer.graph.arrays import Floats, Ints, distinct_pairs, ints, starts_of

_LEAST_BALANCE = 0.12
_FAMILY_WORDS = 3
_LONGEST_TITLE = 25


@dataclass(frozen=True, eq=False)
class Facts:
    """What grouping knows of each node, and the short edges."""

    names: Sequence[str]
    depth: Ints
    weights: Floats
    source: Ints
    target: Ints


def _prefixes(name: str) -> list[str]:
    """`conv4_block1_add` is of the families `conv4` and `conv4_block1`."""
    words = name.split("_", _FAMILY_WORDS)
    return ["_".join(words[:count]) for count in range(1, len(words)) if words[count - 1]]


def _without_shared_words(name: str, other: str) -> str:
    """`norm_19 … 27` reads well. `block2_2 … 1` would not, so there the word stays."""
    for prefix in reversed(_prefixes(name)):
        rest = name[len(prefix) + 1 :]
        is_clear = rest[:1].isalpha() or (rest and not prefix[-1].isdigit())
        if other.startswith(f"{prefix}_") and is_clear:
            return rest
    return name


def _after_their_feeders(facts: Facts, nodes: Ints, codes: Ints, depths: Ints) -> Ints:
    """Siblings by depth. One that runs alongside another which feeds it comes after that one.

    An optimizer's updates are spread all along the gradients, and often lie before their middle.
    """
    place = np.argsort(np.argsort(depths, kind="stable"))
    sibling = np.full(len(facts.names), -1)
    sibling[nodes] = codes
    source, target = sibling[facts.source], sibling[facts.target]
    between = (source != target) & (source >= 0) & (target >= 0)
    source, target = source[between], target[between]
    feeder, fed, which = distinct_pairs(source, target)
    sent = np.bincount(source, minlength=len(depths))
    mostly_fed = np.bincount(which, minlength=len(fed)) > 2 * sent[fed]
    position = place.astype(float)
    np.maximum.at(position, fed[mostly_fed], place[feeder[mostly_fed]] + 0.5)
    return np.argsort(position, kind="stable")


class Siblings:
    """Of these nodes' deepest common scope. Sibling i has `nodes[bounds[i] : bounds[i + 1]]`."""

    def __init__(self, facts: Facts, nodes: Ints) -> None:
        self._facts = facts
        full = [facts.names[node] for node in nodes.tolist()]
        self.scope = _common_scope(full)
        cut = len(self.scope) + bool(self.scope)
        seen: dict[str | int, int] = {}
        # A node that is named as the scope itself, or that repeats a name, stands alone.
        codes = ints(
            seen.setdefault(name[cut:].partition("/")[0] or place, len(seen))
            for place, name in enumerate(full)
        )
        if len(seen) == 1:
            codes, seen = np.arange(len(nodes)), {place: place for place in range(len(nodes))}
        order = np.lexsort((facts.depth[nodes], codes))
        starts = starts_of(np.bincount(codes))
        running = np.concatenate(([0], np.cumsum(facts.weights[nodes[order]])))
        # The weighted median, as a scope's variables and slots lie far from its work.
        middle = np.searchsorted(running, (running[starts[:-1]] + running[starts[1:]]) / 2) - 1
        middle = np.clip(middle, starts[:-1], starts[1:] - 1)
        in_flow = _after_their_feeders(facts, nodes, codes, facts.depth[nodes[order[middle]]])
        rank = np.argsort(in_flow)[codes]
        keys, own_name = list(seen), self.scope.rpartition("/")[2]
        self.names = [
            key if isinstance(key := keys[code], str) else own_name for code in in_flow.tolist()
        ]
        self.nodes = nodes[np.argsort(rank, kind="stable")]
        self.bounds = starts_of(np.bincount(rank))
        self._before = np.concatenate(([0], np.cumsum(np.bincount(rank, facts.weights[nodes]))))

    def __len__(self) -> int:
        return len(self.names)

    def members(self, first: int, end: int) -> Ints:
        return self.nodes[self.bounds[first] : self.bounds[end]]

    @cached_property
    def _families(self) -> dict[str, list[int]]:
        families: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            for prefix in (*_prefixes(name), name):
                families.setdefault(prefix, []).append(place)
        return families

    @cached_property
    def _resistance(self) -> Floats:
        """Against a cut before each sibling: the families and the edges that it would part."""
        parted = np.zeros(len(self) + 1)
        for members in self._families.values():
            # `conv2d_7` and `conv2d_90` share a type, not a place.
            if len(members) > 1 and 2 * len(members) > members[-1] - members[0]:
                parted[members[0] + 1] += 1
                parted[members[-1] + 1] -= 1
        place = np.full(len(self._facts.names), -1)
        place[self.nodes] = np.repeat(np.arange(len(self)), np.diff(self.bounds))
        ends = place[self._facts.source], place[self._facts.target]
        low, high = np.minimum(*ends), np.maximum(*ends)
        size = len(self) + 1
        opened = np.bincount(low[low >= 0] + 1, minlength=size)
        crossing = np.cumsum(opened - np.bincount(high[low >= 0] + 1, minlength=size))
        resistance: Floats = 1.5 * np.cumsum(parted) + 0.25 * np.log2(1 + crossing)
        return resistance

    def best_cut(self, first: int, end: int) -> int:
        cuts = np.arange(first + 1, end)
        left = (self._before[cuts] - self._before[first]) / (
            self._before[end] - self._before[first]
        )
        balance = np.minimum(left, 1 - left)
        if balance.max() < _LEAST_BALANCE:
            return int(cuts[balance.argmax()])
        cost = np.where(balance < _LEAST_BALANCE, np.inf, self._resistance[cuts] - 2 * balance)
        return int(cuts[cost.argmin()])

    def title(self, first: int, end: int) -> str:
        """Such as `conv4_*` or `block_3 … block_6`, from the siblings that matter."""
        if end - first == 1:
            return self.names[first]
        weights = np.diff(self._before[first : end + 1])
        notable = first + np.flatnonzero(weights >= min(weights.mean() / 4, weights.max()))
        start, stop = (self._shortest(int(place), first, end) for place in notable[[0, -1]])
        if start != stop:
            is_long = len(start + stop) > _LONGEST_TITLE
            return f"{start} … {_without_shared_words(stop, start) if is_long else stop}"
        sizes = np.diff(self.bounds[first : end + 1])
        largest = self._shortest(first + int(sizes.argmax()), first, end)
        if len(self._families[start]) > 1:
            return f"{start}_*"
        return f"{start}, {'…' if largest == start else largest}"

    def _shortest(self, place: int, first: int, end: int) -> str:
        """The shortest start of a sibling's name that no sibling outside the run shares."""
        for prefix in _prefixes(self.names[place]):
            members = self._families[prefix]
            if len(members) > 1 and first <= members[0] and members[-1] < end:
                return prefix
        return self.names[place]


def _common_scope(names: Sequence[str]) -> str:
    # "a" is inside the scope "a" when it stands beside "a/b".
    first, last = min(name + "/" for name in names), max(name + "/" for name in names)
    shared = next(
        (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first)
    )
    return first[: max(first.rfind("/", 0, shared), 0)]

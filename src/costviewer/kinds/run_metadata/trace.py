"""From `StepStats` to a `Trace`."""

import re
from collections.abc import Container, Sequence
from itertools import chain
from operator import attrgetter

import numpy as np

from costviewer.graph.arrays import Ints, ints
from costviewer.graph.columns import Labels
from costviewer.graph.trace import LONGEST_STEP, Allocations, Records, Role, Trace
from costviewer.kinds.run_metadata import calls
from costviewer.kinds.run_metadata.copies import RECEIVED, copies_of, is_copy_name
from costviewer.kinds.run_metadata.labels import parsed
from costviewer.ops.roles import CALLS
from costviewer.schema.run_metadata_pb2 import NodeExecStats, StepStats

# A GPU's work is listed again under each of these, and its sends and receives under the host.
_LANE_ROLES = (
    (re.compile(r"/stream:all$"), Role.KERNEL),
    (re.compile(r"memcpy", re.IGNORECASE), Role.COPY),
    (re.compile(r"/stream[:#]"), Role.ON_STREAM),
    (re.compile(r"/context#|/sync|^/host:"), Role.ECHO),
)
_CLOCKS = ("all_start", "op_end_rel", "all_end_rel")
_NUMBERS = attrgetter(
    "thread_id", *(f"{c}_{unit}" for c in _CLOCKS for unit in ("nanos", "micros"))
)
_MOST_NANOS = 2**62 - 1
# A GPU's operations take these from the host's memory.
_HOST_ALLOCATOR = re.compile(r"host|cpu", re.IGNORECASE)


def _nanos(nanos: Ints, micros: Ints) -> Ints:
    """Small enough that two can be added."""
    from_micros = np.clip(micros, -_MOST_NANOS // 1000, _MOST_NANOS // 1000) * 1000
    return np.clip(np.where(nanos, nanos, from_micros), -_MOST_NANOS, _MOST_NANOS)


def read(stats: StepStats, known: Container[str] = ()) -> Trace | None:
    """None if nothing ran. Its nodes are its own operations, until it is joined to a graph.

    `known` are the names in that graph.
    """
    listed = [device.node_stats[:] for device in stats.dev_stats]
    entries = list(chain.from_iterable(listed))
    names = Labels.of(entry.node_name for entry in entries)
    lane_codes = np.repeat(np.arange(len(listed)), ints(map(len, listed)))
    lanes = Labels(lane_codes, tuple(device.device for device in stats.dev_stats))
    role = _roles(names, lanes)
    if not (role <= Role.KERNEL).any():
        return None
    copies = copies_of(entries, lanes, np.flatnonzero(role == Role.COPY))
    role[role == Role.COPY] = Role.ECHO
    role[ints(record for copy in copies for record in copy.records)] = Role.COPY
    thread, *clock = ints(chain.from_iterable(map(_NUMBERS, entries))).reshape(-1, 7).T.copy()
    if not (clock[2].any() or clock[3].any()):
        clock[2:4] = clock[4:]
    start = _nanos(*clock[:2])
    end = start + _nanos(*clock[2:4])
    finish = np.maximum(start + _nanos(*clock[4:]), end)
    operation, operations, first, callers = _operations(entries, names, role, start, finish, known)
    threads = {
        (lane, number): name
        for lane, device in enumerate(stats.dev_stats)
        for number, name in device.thread_names.items()
    }
    records = Records(names, lanes, thread, start, end, finish, clock[3], operation, role, threads)
    labels = [entries[at].timeline_label * bool(role[at] == Role.RUN) for at in first.tolist()]
    rest = copies, _allocations(entries, lanes, role), _step_time(*clock)
    count = len(operations)
    return Trace(records, operations, first, labels, callers, *rest, np.arange(count))


def _roles(names: Labels, lanes: Labels) -> Ints:
    of_lane = (
        next((role for pattern, role in _LANE_ROLES if pattern.search(lane)), Role.RUN)
        for lane in lanes.names
    )
    role = ints(of_lane)[lanes.codes]
    is_copy = names.where(is_copy_name)
    is_received = names.among({RECEIVED})
    role[is_received | is_copy & (role > Role.RUN) & (role < Role.ECHO)] = Role.COPY
    # Without `stream:all`, the streams themselves are all there is.
    if not (role == Role.KERNEL).any():
        role[role == Role.ON_STREAM] = Role.KERNEL
    return role


def _step_time(*clock: Ints) -> int | None:
    """From the microseconds, as TensorFlow's timeline has it."""
    start, own, whole = (
        np.clip(np.where(micros, micros, nanos // 1000), -(2**61), 2**61)
        for nanos, micros in zip(clock[::2], clock[1::2], strict=True)
    )
    if not start.any() and len(start) > 1:
        return None
    timed = start >= start.max() - LONGEST_STEP // 1000
    return int((start + np.maximum(own, whole))[timed].max() - start[timed].min())


def _operations(
    entries: Sequence[NodeExecStats],
    names: Labels,
    role: Ints,
    start: Ints,
    finish: Ints,
    known: Container[str],
) -> tuple[Ints, list[str], Ints, Ints]:
    """Each record's operation; and each operation's name, first record and caller."""
    # A kernel is named after its operation, with more after a colon or a hash.
    bare = [re.split(r"[:#]", name, maxsplit=1)[0] for name in names.names]
    has_runs = bool((role == Role.RUN).any())
    runs = np.flatnonzero(role == (Role.RUN if has_runs else Role.KERNEL))
    spelled = names.names if has_runs else bare
    own = [spelled[code] for code in names.codes[runs].tolist()]
    firsts = runs[np.unique(names.codes[runs], return_index=True)[1]].tolist()
    caller = np.full(len(runs), -1)
    if any(CALLS.fullmatch(parsed(entries[at].timeline_label).op) for at in firsts):
        seen: dict[calls.Identity, int] = {}
        labels = (parsed(entries[at].timeline_label) for at in runs.tolist())
        which = ints(seen.setdefault(each, len(seen)) for each in zip(own, labels, strict=True))
        caller = calls.callers(list(seen), which, start[runs], finish[runs], known)
    full, order = own.copy(), np.arange(len(runs))
    if (caller >= 0).any():
        inner = np.flatnonzero(caller >= 0)
        inner = inner[np.lexsort((-finish[runs[inner]], start[runs[inner]]))]
        for place in inner.tolist():
            full[place] = f"{full[caller[place]]}/{own[place]}"
        order = np.concatenate([np.flatnonzero(caller < 0), inner])
    found = Labels.of(full[place] for place in order.tolist())
    operation, first = (
        np.full(len(entries), -1),
        order[np.unique(found.codes, return_index=True)[1]],
    )
    operation[runs[order]] = found.codes
    index = {own[place]: code for code, place in reversed(list(enumerate(first.tolist())))}
    kernels = np.flatnonzero((role == Role.KERNEL) | (role == Role.ON_STREAM))
    operation[kernels] = ints(index.get(name, -1) for name in bare)[names.codes[kernels]]
    callers = np.where(caller[first] < 0, -1, operation[runs[caller[first]]])
    return operation, list(found.names), runs[first], callers


def _allocations(entries: Sequence[NodeExecStats], lanes: Labels, role: Ints) -> Allocations:
    on_gpu = lanes.where(lambda lane: "gpu:" in lane.lower()).tolist()
    numbers = (
        number
        for at in np.flatnonzero(role == Role.RUN).tolist()
        for use in entries[at].memory
        if not (on_gpu[at] and _HOST_ALLOCATOR.search(use.allocator_name))
        for each in use.allocation_records
        for number in (each.alloc_micros, each.alloc_bytes, at)
    )
    micros, size, record = ints(numbers).reshape(-1, 3).T
    # Within one microsecond, what is given back is given back first.
    order = np.lexsort((size, micros))
    return Allocations(micros[order], size[order], record[order])

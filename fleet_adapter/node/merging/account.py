"""Write the merger's decisions down as each report's fate. This runs only for an observer."""

from contextlib import suppress

import numpy as np

from fleet_adapter.node.ego import Ego, Unknown
from fleet_adapter.node.merging import fates
from fleet_adapter.node.merging.align import Reports
from fleet_adapter.node.merging.fates import Fates, FrameColumns, OutputFates
from fleet_adapter.node.merging.output import Decision
from fleet_adapter.node.merging.queue import QueuedFrame, RadarQueue
from fleet_adapter.node.objects import UUID, Objects
from fleet_adapter.node.wire.table import Array


def account(
    queues: list[RadarQueue],
    ego: Ego,
    stamp: int | None,
    reports: Reports | None,
    decisions: list[Decision],
) -> Fates | None:
    """Return nothing if no message was sent, and no frame is left out."""
    frames = [
        frame
        for queue in queues
        for frame in (*queue.passed_over, queue.frame)
        if frame and (stamp is not None or frame.left_out)
    ]
    if stamp is None and not frames:
        return None
    placed = [_placed(frame, ego) for frame in frames]
    lists = [of or frame.reported for of, frame in zip(placed, frames, strict=True)]
    objects = Objects.joined(lists or [Objects.none()])
    count = len(objects.uuids)
    fate, reason = np.full(count, fates.LEFT_OUT, np.int8), np.zeros(count, int)
    codes = {"": 0}  # Of each reason.
    located, is_used, end = [], np.zeros(count, bool), 0
    for frame, is_placed in zip(frames, map(bool, placed), strict=True):
        start, end = end, end + len(frame.reported.uuids)
        columns = slice(start, end)
        located.append(FrameColumns(frame.queue.name, frame.time, frame.is_new, columns, is_placed))
        is_used[columns] = not frame.left_out
        reason[columns] = codes.setdefault(frame.left_out, len(codes))
        for index, why in frame.removed.items():
            fate[start + index] = fates.FILTERED if why == fates.NOISE else fates.LEFT_OUT
            reason[start + index] = codes.setdefault(why, len(codes))

    (at,) = is_used.nonzero()  # The column of each of `reports`.
    reached = np.ones(len(at), bool)
    if reports:
        reached[reports.removed] = False
        moved, _ = reports.aligned(reached.nonzero()[0])
        objects.values[: len(moved.values), at[reached]] = moved.values
    outputs = []
    for decision in decisions:
        own_fate, own_reason = fate.copy(), reason.copy()
        for why, failed in reversed(decision.failures):  # The first one counts.
            filtered = at[failed & reached]
            own_fate[filtered] = fates.FILTERED
            own_reason[filtered] = codes.setdefault(why, len(codes))
        outputs.append(_of_output(decision, at, own_fate, own_reason, len(objects.values)))
    return Fates(stamp, located, objects, list(codes), *outputs)


def _placed(frame: QueuedFrame, ego: Ego) -> Objects | None:
    """Give all of a frame's reports in the vehicle's frame, if its transform is known."""
    if frame.frame_id == ego.frame:
        return frame.reported
    with suppress(Unknown):
        values = frame.reported.values.copy()
        ego.mount(frame.frame_id).move(values)
        return Objects(values, frame.reported.uuids)
    return None


def _of_output(decision: Decision, at: Array, fate: Array, reason: Array, rows: int) -> OutputFates:
    """Add the fates of the reports that have passed the filter."""
    _, groups, source, published, uuids = decision
    all_uuids, all_sources = np.zeros(len(fate), UUID), np.full(len(fate), -1)
    values = np.zeros((rows, len(published)))
    if groups and uuids is not None:
        at, is_sent = at[groups.passed], source >= 0
        fate[at] = np.where(is_sent, fates.JOINED, fates.ALREADY_SENT)
        fate[at[published]] = fates.PUBLISHED
        all_uuids[at], all_sources[at] = uuids, np.where(is_sent, at[source], -1)
        values[: len(groups.objects.values)] = groups.objects.values[:, published]
    columns = at[published]
    objects = Objects(values, all_uuids[columns])
    return OutputFates(fate, reason, all_uuids, all_sources, objects, columns)

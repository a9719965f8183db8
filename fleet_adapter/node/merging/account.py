"""Write the merger's decisions down as each report's fate. This runs only for an observer."""

from contextlib import suppress

import numpy as np

from fleet_adapter.node.ego import Ego, Unknown
from fleet_adapter.node.merging import fates
from fleet_adapter.node.merging.align import Reports
from fleet_adapter.node.merging.fates import Fates, FrameColumns, OutputFates
from fleet_adapter.node.merging.output import Decision
from fleet_adapter.node.merging.queue import QueuedFrame
from fleet_adapter.node.objects import POSITION, UUID, Objects
from fleet_adapter.node.wire.table import Array


def account(
    frames: list[tuple[str, QueuedFrame]],
    ego: Ego,
    stamp: int | None,
    reports: Reports | None,
    decisions: list[Decision],
) -> Fates:
    """`frames` are those of `reports`, in their order, with those that are left out in between."""
    lists = [_placed(frame, ego) for _, frame in frames]
    objects = Objects.joined(
        [of or frame.reported for of, (_, frame) in zip(lists, frames, strict=True)]
        or [Objects.none()]
    )
    count, reported = len(objects.uuids), objects.plane(POSITION)
    fate, reason = np.full(count, fates.LEFT_OUT, np.int8), np.zeros(count, int)
    codes = {"": 0}  # Of each reason.
    located, merged, start = [], [], 0
    for (radar, frame), placed in zip(frames, lists, strict=True):
        columns = slice(start, start := start + len(frame.reported.uuids))
        located.append(FrameColumns(radar, frame.time, frame.is_new, columns, bool(placed)))
        reason[columns] = codes.setdefault(frame.left_out, len(codes))
        each = np.arange(columns.start, columns.stop)
        if frame.passed is not None:
            is_noise = np.ones(len(each), bool)
            for indices, why in [(frame.passed, frame.left_out), *frame.removed]:
                is_noise[indices], reason[each[indices]] = False, codes.setdefault(why, len(codes))
            fate[each[is_noise]] = fates.FILTERED
            reason[each[is_noise]] = codes.setdefault(fates.NOISE, len(codes))
            each = each[frame.passed]
        if not frame.left_out:
            merged.append(each)

    at = np.concatenate(merged) if reports else np.zeros(0, int)
    if reports:
        moved, _ = reports.select(np.arange(len(at)))
        objects.values[: len(moved.values), at] = moved.values
    outputs = [
        _of_output(decision, at, fate.copy(), reason.copy(), codes, len(objects.values))
        for decision in decisions
    ]
    return Fates(stamp, located, objects, reported, list(codes), *outputs)


def _placed(frame: QueuedFrame, ego: Ego) -> Objects | None:
    """Give all of a frame's reports in the vehicle's frame, if its transform is known."""
    if frame.frame_id == ego.frame:
        return frame.reported
    with suppress(Unknown):
        values = frame.reported.values.copy()
        ego.mount(frame.frame_id).move(values)
        return Objects(values, frame.reported.uuids)
    return None


def _of_output(
    decision: Decision, at: Array, fate: Array, reason: Array, codes: dict[str, int], rows: int
) -> OutputFates:
    """`at` has the column of each report that reached the filter."""
    failures, groups, source, published, uuids = decision
    for why, failed in reversed(failures):  # The first one counts.
        fate[at[failed]], reason[at[failed]] = fates.FILTERED, codes.setdefault(why, len(codes))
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

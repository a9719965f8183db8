"""Write the merger's decisions down as each object's fate. This runs only for an observer."""

import numpy as np

from fleet_adapter.node.merging.decide import Decisions
from fleet_adapter.node.merging.fates import ALREADY_SENT, JOINED, PUBLISHED, Batch, Fate, Fates
from fleet_adapter.node.merging.feed import HeldFrame
from fleet_adapter.node.merging.keep import KEYS
from fleet_adapter.node.objects import POSITION, UUID, Objects

_FILTERED = [Fate("filtered", key) for key in KEYS]


def account(
    frames: list[tuple[str, HeldFrame]], ego_frame: str, stamp: int | None, made: Decisions | None
) -> Fates:
    objects = Objects.joined([frame.reported for _, frame in frames] or [Objects.none()])
    count, reported = len(objects.uuids), objects.plane(POSITION)
    detections: list[Fate] = []
    batches, merged = [], []
    for radar, frame in frames:
        start, length = len(detections), len(frame.reported.uuids)
        columns, is_placed = slice(start, start + length), frame.frame_id == ego_frame
        batches.append(Batch(radar, frame.time.stamp, frame.is_new, columns, is_placed))
        detections += [frame.left_out or PUBLISHED] * length
        for removed, fate in frame.removed:
            for column in removed.tolist():
                detections[start + column] = fate
        if not frame.left_out:
            merged.append(start + (np.arange(length) if frame.columns is None else frame.columns))

    tracks, uuids, source = detections.copy(), np.zeros(count, UUID), np.full(count, -1)
    if made:
        at = np.concatenate(merged)
        objects.values[: len(made.values), at] = made.values
        uuids[at], source[at] = made.uuids, at[made.source]
        failed = (keys[made.source].tolist() for keys in made.failed)
        each = at.tolist(), source[at].tolist(), made.fresh[made.source].tolist(), *failed
        for column, chosen, fresh, detection_key, track_key in zip(*each, strict=True):
            sent = PUBLISHED if column == chosen else JOINED
            tracks[column] = sent if track_key < 0 else _FILTERED[track_key]
            sent = sent if fresh else ALREADY_SENT
            detections[column] = sent if detection_key < 0 else _FILTERED[detection_key]
    return Fates(stamp, batches, objects, reported, uuids, source, detections, tracks)

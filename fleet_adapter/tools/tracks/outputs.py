"""Give recorded outputs as the ledger's rows, for a bag that lacks the drivers' frames."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count

import numpy as np
from tqdm import tqdm

from fleet_adapter.node.objects import UUID
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.object_list import read_objects
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.ledger.pairs import close_pairs, comparable, one_to_one
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.ledger.rows import DriverFrame, FrameRows, ObjectColumns, Rows
from fleet_adapter.tools.ledger.topics import ObjectTopic

_DETECTION_GAP = 3 * 10**8  # ns, for which a detection may be missing and keep its number.
_DETECTION_REACH = 3.0  # m


def recorded_rows(
    recording: Recording,
    poses: Poses,
    sources: dict[ObjectTopic, str],
    sent: Sequence[ObjectTopic],
    receive: Callable[[ObjectTopic, bytes, float], None],
) -> Iterator[Rows]:
    """Each of `sources` counts as a radar of that name. `receive` gets the messages on `sent`."""
    topics = {topic.channel: topic for topic in (*sources, *sent)}
    wanted, numberings = [*poses.channels, *topics], {topic: _Numbering(poses) for topic in sources}
    total = sum(recording.counts[channel] for channel in wanted)
    messages = tqdm(
        recording.read(wanted), total=total, unit=" messages", leave=False, disable=None
    )
    for number, (channel, time, data) in enumerate(messages):
        poses.receive(channel, data)
        topic, now = topics.get(channel), (time - recording.start) / 1e9
        if topic and topic in sent:
            receive(topic, data, now)
        if not topic or topic not in sources:
            continue
        with suppress(DecodeError):
            stamp, frame_id, *_ = message = read_objects(topic.kind, data)
            frame = DriverFrame(
                sources[topic], number, now, stamp, frame_id, message.quantity("position").copy()
            )
            transform = poses.to_vehicle(message)
            reports = ObjectColumns.of_message(message, transform)
            if topic.kind == "detections":
                reports = reports._replace(uuid=numberings[topic].uuids(reports, stamp))
            at = FrameRows(slice(None), poses.ego.frame if transform else frame_id, stamp)
            yield Rows.of_frame(frame, topic.kind, at, reports)


class _Numbering:
    """Gives each detection the number of the nearest one in the last messages, or a new one."""

    def __init__(self, poses: Poses) -> None:
        self._poses, self._new = poses, count(1)
        self._recent: list[
            tuple[int, ObjectColumns]
        ] = []  # By stamp, those that were not seen since.

    def uuids(self, reports: ObjectColumns, stamp: int) -> Array:
        recent = [of for of in self._recent if abs(stamp - of[0]) < _DETECTION_GAP]
        uuids, known = np.zeros(len(reports.uuid), UUID), np.zeros(0, int)
        if recent:
            places = np.concatenate(
                [self._poses.moved(of.position, of.velocity, then, stamp) for then, of in recent]
            )
            groups = np.zeros(len(uuids), int), np.zeros(len(places), int)
            reach = np.full(len(places), _DETECTION_REACH)
            pairs = close_pairs(comparable(reports.position), comparable(places), reach, groups)
            known, old = (of[one_to_one(*pairs)] for of in pairs[:2])
            uuids[known] = np.concatenate([of.uuid for _, of in recent])[old]
        numbers, new = uuids.view("<u4")[::4], np.delete(np.arange(len(uuids)), known)
        numbers[new] = [next(self._new) for _ in new]
        self._recent = [
            (then, of.select(~np.isin(of.uuid.view("<u4")[::4], numbers))) for then, of in recent
        ]
        self._recent.append((stamp, reports._replace(uuid=uuids)))
        return uuids

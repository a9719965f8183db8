"""Give recorded outputs as the ledger's rows, for a bag that lacks the drivers' frames."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count

import numpy as np

from fleet_adapter.node.objects import POSITION, UUID, Objects
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.ledger.object_list import read_objects
from fleet_adapter.tools.ledger.pairs import close_pairs, one_to_one
from fleet_adapter.tools.ledger.poses import Poses, serve
from fleet_adapter.tools.ledger.rows import DriverFrame, FrameRows, Rows, ids_of
from fleet_adapter.tools.ledger.topics import ObjectTopic

_DETECTION_GAP = 3 * 10**8  # ns, for which a detection may be missing and keep its number.
_DETECTION_REACH = 3.0  # m


def recorded_rows(
    recording: Recording, poses: Poses, sources: dict[ObjectTopic, str], also: list[Input]
) -> Iterator[Rows]:
    """Each of `sources` counts as a radar of that name. `also` are served in between."""
    ready, numberings = deque[Rows](), {topic: _Numbering(poses) for topic in sources}

    def receive(topic: ObjectTopic, data: bytes, now: float) -> None:
        with suppress(DecodeError):
            stamp, frame_id, *_ = message = read_objects(topic.kind, data)
            points = message.quantity("position").copy()
            frame = DriverFrame(sources[topic], 0, now, stamp, frame_id, points)
            frame_id, reports = poses.placed(message)
            if topic.kind == "detections":
                reports = numberings[topic].numbered(reports, stamp)
            at = FrameRows(slice(None), frame_id, stamp)
            ready.append(Rows.of_frame(frame, topic.kind, reports, at))

    ports = [Input(topic.name, topic.kind, partial(receive, topic)) for topic in sources]
    for _ in serve(recording, [*also, *ports]):
        while ready:
            yield ready.popleft()


class _Numbering:
    """Gives each detection the number of the nearest one in the last messages, or a new one."""

    def __init__(self, poses: Poses) -> None:
        self._poses, self._new = poses, count(1)
        self._recent: list[tuple[int, Objects]] = []  # By stamp, those that were not seen since.

    def numbered(self, reports: Objects, stamp: int) -> Objects:
        recent = [of for of in self._recent if abs(stamp - of[0]) < _DETECTION_GAP]
        numbers = np.zeros(len(reports.uuids), int)
        if recent:
            places = np.concatenate([self._poses.moved(of, then, stamp) for then, of in recent])
            reach = np.full(len(places), _DETECTION_REACH)
            pairs = close_pairs(reports.plane(POSITION), places, reach)
            known, old = (of[one_to_one(*pairs)] for of in pairs[:2])
            numbers[known] = np.concatenate([ids_of(of) for _, of in recent])[old]
        numbered = Objects(reports.values, np.zeros(len(numbers), UUID))
        ids_of(numbered)[:] = [number or next(self._new) for number in numbers.tolist()]
        self._recent = [
            (then, of.select(np.isin(ids_of(of), numbers, invert=True).nonzero()[0]))
            for then, of in recent
        ]
        self._recent.append((stamp, numbered))
        return numbered

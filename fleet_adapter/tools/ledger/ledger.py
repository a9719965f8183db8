"""Run the manager on a bag, and write down what it does."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product

import numpy as np

from fleet_adapter.node.events.report import Report
from fleet_adapter.node.merging.fates import (
    FILTERED,
    LEFT_OUT,
    NO_ODOMETRY,
    NO_TRANSFORM,
    NOISE,
    PUBLISHED,
    Fates,
)
from fleet_adapter.node.objects import POSITION, Objects, vector
from fleet_adapter.node.pipeline import Arrival, Pipeline
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.object_list import TYPES, read_objects
from fleet_adapter.tools.ledger.rows import (
    DriverFrame,
    FrameRows,
    ObjectColumns,
    Rows,
    StatusRow,
    reason_number,
)
from fleet_adapter.tools.replay import Replay

MERGED = ""  # In place of a radar's name.

NOT_SENT = "failed"  # Why a report is left out that its message should have, and lacks.

# The causes of dropped frames that the merger still hears of, each with the reason that it gives.
_SHOWN_TO_THE_MERGER = {"": "", "no transform": NO_TRANSFORM, "no odometry": NO_ODOMETRY}
_NO_OBJECTS = header_at(0, "", 0)


class Ledger:
    """Gives every status to `on_status`, and every report's rows to whoever iterates `rows`."""

    def __init__(self, replay: Replay) -> None:
        self.replay, self.manager = replay, replay.manager
        self.on_status: list[Callable[[StatusRow], object]] = []
        replay.on_reports = self._note_statuses
        for output in self.manager.outputs:
            output.wanted = False
        self._with_own = False
        self._ready: deque[Rows] = deque()
        self._sent: dict[tuple[str, str], bytes] = {}  # The last of each output that is kept.
        self._numbers: Counter[str] = Counter()
        # The frames that wait for their first tick, by the identity of their FrameTime.
        self._before_tick: dict[int, DriverFrame] = {}
        self._held: dict[str, DriverFrame] = {}  # The one in each radar's queue.

    def keep_message(self, radar: str, output: str) -> None:
        """Have the rows of a radar's own output, or of a merged one, carry what it sent."""
        sender = self.manager.pipelines[radar] if radar else self.manager.merger
        assert sender
        port = sender.outputs[list(TYPES).index(output)]
        port.wanted, port.send = True, partial(self._sent.__setitem__, (radar, output))
        self._sent[radar, output] = _NO_OBJECTS

    def rows(self, own: bool = False, also: Iterable[Input] = ()) -> Iterator[Rows]:
        """Yield the rows of the merged outputs, in the order of time. This can be done once.

        With `own`, or without `merge`, it yields those of each radar's own outputs. `also` are
        inputs to serve besides the manager's.
        """
        merger = self.manager.merger
        self._with_own = own or not merger
        for radar in self.manager.pipelines.values():
            radar.observers.append(partial(self._note_frame, radar))
        if merger:
            merger.observers.append(self._note_tick)
        for _ in self.replay.steps(also):
            while self._ready:
                yield self._ready.popleft()

    def _note_statuses(self, reports: list[Report], now: float) -> None:
        for report in reports:
            for listener in self.on_status:
                listener(StatusRow(now, report))

    def _enter(self, rows: Rows) -> None:
        """Pass rows on, with the values of their message if that is kept."""
        self._ready.append(rows)
        if (data := self._sent.get((rows.radar, rows.output))) is None:
            return
        self._sent[rows.radar, rows.output] = _NO_OBJECTS
        values = read_objects(rows.output, data).values.astype("f4")  # Many are held at once.
        is_published = rows.fate == PUBLISHED
        if len(values) != np.count_nonzero(is_published):
            rows.remove(rows.source >= 0, LEFT_OUT, NOT_SENT)
            values = np.zeros((len(rows.fate), values.shape[1]), "f4")
        elif len(values) < len(rows.fate):
            published, values = values, np.zeros((len(rows.fate), values.shape[1]), "f4")
            values[is_published] = published
        rows.sent = values

    def _note_frame(self, radar: Pipeline, arrival: Arrival) -> None:
        name, as_sent = radar.name, arrival.frame
        self._numbers[name] += 1
        if not as_sent or radar.mount.is_corrected:
            try:
                as_sent = radar.reader.decode(arrival.data, as_sent=True)
            except DecodeError:
                return
        stamp, frame_id, (values, uuids) = as_sent
        points = values[vector(POSITION)].T.copy()
        frame = DriverFrame(name, self._numbers[name], arrival.now, stamp, frame_id, points)
        senders = [name] * self._with_own
        if radar.queue and arrival.dropped in _SHOWN_TO_THE_MERGER:
            self._before_tick[id(radar.timing.last)] = frame
        elif radar.queue:
            senders.append(MERGED)
        if not senders:
            return
        _, frame_id, objects = arrival.frame or as_sent
        at = FrameRows(slice(0, len(uuids)), frame_id, stamp - radar.reader.delay)
        rows = Rows.of_frame(frame, "", at, ObjectColumns.of(objects))
        if arrival.dropped:
            reason = _SHOWN_TO_THE_MERGER.get(arrival.dropped, arrival.dropped)
            rows.remove(at.where, LEFT_OUT, reason)
        elif arrival.passed is not None:
            rows.remove(np.delete(rows.source, arrival.passed), FILTERED, NOISE)
        columns = rows.frames, rows.reports, rows.fate, rows.reason, rows.uuid, rows.source
        for sender, output in product(senders, TYPES):
            self._enter(Rows(frame.time, output, sender, *columns))

    def _note_tick(self, fates: Fates) -> None:
        frames = {}
        for name, time, is_new, where, is_placed in fates.frames:
            radar = self.manager.pipelines[name]
            frame = self._before_tick.pop(id(time)) if is_new else self._held[name]
            stamp, queued = time.stamp - radar.reader.delay, radar.queue and radar.queue.frame
            if queued and queued.time is time:
                self._held[name] = frame
                stamp = stamp if queued.left_out or fates.stamp is None else fates.stamp
            frame_id = self.manager.ego.frame if is_placed else frame.frame_id
            frames[frame] = FrameRows(where, frame_id, stamp)
        numbers = np.array([reason_number(reason) for reason in fates.reasons])
        for output, of in zip(TYPES, (fates.detections, fates.tracks), strict=True):
            values = fates.reports.values.copy()
            values[:, of.columns] = of.objects.values
            reports = ObjectColumns.of(Objects(values, fates.reports.uuids))
            columns = of.fate, numbers[of.reason], of.uuid, of.source
            self._enter(Rows(self.replay.now, output, MERGED, frames, reports, *columns))

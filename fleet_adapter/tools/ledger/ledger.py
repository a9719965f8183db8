"""Run the manager on a bag, and write down what it does."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product

import numpy as np

from fleet_adapter.node.merging import fates
from fleet_adapter.node.objects import POSITION, Objects, vector
from fleet_adapter.node.pipeline import Arrival, Pipeline
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.tools.ledger.object_list import TYPES
from fleet_adapter.tools.ledger.rows import DriverFrame, FrameRows, Rows, reason_number
from fleet_adapter.tools.replay import Replay

# The causes of dropped frames that the merger still hears of, each with the reason that it gives.
_SHOWN_TO_THE_MERGER = {"no transform": fates.NO_TRANSFORM, "no odometry": fates.NO_ODOMETRY}


class Ledger:
    """Gives every report's rows to whoever iterates `rows`. The replay gives the statuses."""

    def __init__(self, replay: Replay) -> None:
        self.replay, self.manager = replay, replay.manager
        for output in self.manager.outputs:
            output.wanted = False
        merge, recorded = self.manager.vehicle.merge, {of.topic for of in +replay.recording.counts}
        pipelines = self.manager.pipelines.values()
        self.recorded_radars = [radar.name for radar in pipelines if radar.frames.topic in recorded]
        self.tick = 1 / merge.rate if merge else 0.0  # s
        self._with_own = False
        self._ready: deque[Rows] = deque()
        self._numbers: Counter[str] = Counter()
        # The frames that wait for their first tick, by the identity of their FrameTime.
        self._before_tick: dict[int, DriverFrame] = {}
        self._held: dict[str, DriverFrame] = {}  # The one in each radar's queue.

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
        if radar.queue and arrival.dropped in ("", *_SHOWN_TO_THE_MERGER):
            self._before_tick[id(radar.timing.last)] = frame
        elif radar.queue:
            senders.append("")  # No tick will have it, so its merged rows are entered here.
        if not senders:
            return
        _, frame_id, reports = arrival.frame or as_sent
        at = FrameRows(slice(0, len(uuids)), frame_id, stamp - radar.reader.delay)
        rows = Rows.of_frame(frame, "", reports, at)
        if why := arrival.dropped:
            rows.remove(at.where, fates.LEFT_OUT, _SHOWN_TO_THE_MERGER.get(why, why))
        elif arrival.passed is not None:
            rows.remove(np.delete(rows.source, arrival.passed), fates.FILTERED, fates.NOISE)
        columns = rows.frames, reports, rows.fate, rows.reason, rows.uuid, rows.source
        for sender, output in product(senders, TYPES):
            self._ready.append(Rows(frame.time, output, sender, *columns))

    def _note_tick(self, tick: fates.Fates) -> None:
        frames = {}
        for name, time, is_new, where, is_placed in tick.frames:
            radar = self.manager.pipelines[name]
            frame = self._before_tick.pop(id(time)) if is_new else self._held[name]
            stamp, queued = time.stamp - radar.reader.delay, radar.queue and radar.queue.frame
            if queued and queued.time is time:
                self._held[name] = frame
                stamp = stamp if queued.left_out or tick.stamp is None else tick.stamp
            frame_id = self.manager.ego.frame if is_placed else frame.frame_id
            frames[frame] = FrameRows(where, frame_id, stamp)
        numbers = np.array([reason_number(reason) for reason in tick.reasons])
        for output, of in zip(TYPES, (tick.detections, tick.tracks), strict=True):
            reports = Objects(tick.reports.values.copy(), tick.reports.uuids)
            reports.values[:, of.columns] = of.objects.values
            columns = of.fate, numbers[of.reason], of.uuid, of.source
            self._ready.append(Rows(self.replay.now, output, "", frames, reports, *columns))

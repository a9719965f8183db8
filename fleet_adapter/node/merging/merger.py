"""Make each merged message from the radars' newest frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from fleet_adapter.config import Merge
from fleet_adapter.node.ego import Ego, Unknown
from fleet_adapter.node.events.counters import Faults
from fleet_adapter.node.events.report import Event, Finding
from fleet_adapter.node.merging.account import account
from fleet_adapter.node.merging.align import Reports
from fleet_adapter.node.merging.fates import OVER_LIMIT, Fates
from fleet_adapter.node.merging.keep import Sorter, in_zones
from fleet_adapter.node.merging.output import NOTHING, Decision, MergedOutput, MergedWriter
from fleet_adapter.node.merging.queue import QueuedFrame, RadarQueue
from fleet_adapter.node.ports import Output, send
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.merged_stamps import MergedStamps
from fleet_adapter.node.timing.stamps import LATE
from fleet_adapter.node.wire.frame import MAX_OBJECTS

MAX_MERGED = MAX_OBJECTS  # Of all radars together, before doubles are removed.

_OVERDUE = 1.4  # A radar's next frame is overdue this many of its periods after the last.
_FIRST_TICK = 1.5  # A new frame may wait this many periods for its tick, whatever `max_age` is.


@dataclass(slots=True)
class MergeCounters(Faults):
    published: Event = field(default_factory=Event)
    with_odometry: Event = field(default_factory=Event)
    without_odometry: Event = field(default_factory=Event)
    over_limit: Event = field(default_factory=Event)
    odometry_fault: Finding | None = None
    objects: int = 0  # In the last message: that of the tracks, if they are built.
    doubles: int = 0
    all_doubles: int = 0


class Merger:
    def __init__(
        self,
        settings: Merge,
        queues: list[RadarQueue],
        ego: Ego,
        clock: Clock,
        space: Workspace,
        now: float,
    ) -> None:
        self.queues = queues
        self.counters = MergeCounters()
        self.outputs = [
            Output(settings.topics.detections, "merged_detections", on_demand=True),
            Output(settings.topics.tracks, "merged_tracks", on_demand=True),
        ]
        self.period = period = 1 / settings.rate
        self.detections = MergedOutput(self.outputs[0], period, is_tracks=False)
        self.tracks = MergedOutput(self.outputs[1], period, is_tracks=True)
        # Each is called at the end of a tick. Add and remove them in place.
        self.observers: list[Callable[[Fates], object]] = []
        for number, queue in enumerate(queues):
            queue.number, queue.observers = number, self.observers
        self._ego, self._clock = ego, clock
        self._writer = MergedWriter(self.outputs, ego.frame, space)
        self._stamps = MergedStamps(clock, period, now)
        self.configure(settings)

    def configure(self, settings: Merge) -> None:
        self.settings = settings
        self.detections.sorter = Sorter(settings.keep.detections)
        self.tracks.sorter = Sorter(settings.keep.tracks)
        quantities = self.detections.sorter.quantities | self.tracks.sorter.quantities
        for queue in self.queues:
            queue.timing.late, queue.counts_ages = max(LATE, settings.max_age), "age" in quantities

    def merge(self, now: float) -> None:
        """Run one tick, and then tell the observers. Only they can raise."""
        stamp: int | None
        reports, decisions = None, [NOTHING, NOTHING]
        try:
            frames = self._usable_frames(now)
            if any(frame.is_new for frame in frames):
                stamp = self._stamps.with_new_frame([frame.time for frame in frames], now)
            else:
                stamp = self._stamps.without_new_frame(bool(frames), now)
            if stamp is not None:
                self._time_frames(frames, stamp, now)
                reports = Reports(frames) if frames else None
                decisions = self._decide(reports, stamp)
                if send(self._writer.messages(decisions, stamp), self.counters, now):
                    self.counters.published.record(now)
        except Exception as error:  # A fault of ours must not stop the node, or the tracker.
            stamp, reports, decisions = self._recover(error, now), None, [NOTHING, NOTHING]
        try:
            if self.observers and (
                fates := account(self.queues, self._ego, stamp, reports, decisions)
            ):
                for observer in self.observers.copy():
                    observer(fates)
        finally:
            for queue in self.queues:
                queue.passed_over.clear()
                if queue.frame:
                    queue.frame.is_new = False

    def _recover(self, error: Exception, now: float) -> int | None:
        """Drop all that may have caused an error. Return the stamp of an empty message, if sent."""
        self.counters.crash(error, now)
        self.detections.forget()
        self.tracks.forget()
        for queue in self.queues:
            queue.frame = None
        if (stamp := self._stamps.after_error(now)) is not None:
            send(self._writer.messages([NOTHING, NOTHING], stamp), self.counters, now)
        return stamp

    def _usable_frames(self, now: float) -> list[QueuedFrame]:
        oldest = now - self._clock.resolution - self.settings.max_age
        oldest_new = min(oldest, now - self._clock.resolution - _FIRST_TICK * self.period)
        frames, count = [], 0
        for queue in self.queues:
            is_new = queue.frame and queue.frame.is_new
            if frame := queue.review(self._ego, oldest_new if is_new else oldest, now):
                frames.append(frame)
                count += len(frame.reported.uuids)
        if count > MAX_MERGED:
            self._share_limit(frames, now)
        return frames

    def _share_limit(self, frames: list[QueuedFrame], now: float) -> None:
        """Cut the longest frames down to equal shares of what the others leave."""
        room = MAX_MERGED
        for done, frame in enumerate(sorted(frames, key=lambda of: of.count)):
            share = room // (len(frames) - done)
            if (excess := frame.count - share) > 0:
                self.counters.over_limit.record(now, f"{excess} far objects of {frame.queue.name}")
                frame.queue.left_out.record(now, OVER_LIMIT)
                frame.keep_nearest(share)
            room -= frame.count

    def _time_frames(self, frames: list[QueuedFrame], stamp: int, now: float) -> None:
        """Note in each frame how old it is at the message's stamp, and how the vehicle moves."""
        clock, counters, has_odometry = self._clock, self.counters, bool(frames)
        for frame in frames:
            queue = frame.queue
            if queue.used == -math.inf:
                queue.left_out = Event()  # It was only starting.
            queue.used = now
            age = stamp - clock.steps - frame.time.smooth_stamp
            age += round(queue.settings.correction.delay * 1e9)
            waited = now - frame.time.received - clock.resolution
            frame.seconds_to_stamp = age / 1e9
            frame.is_overdue = waited > _OVERDUE * queue.timing.period
            try:
                frame.motion = self._ego.twist(stamp - age // 2)
            except Unknown as unknown:
                frame.motion, has_odometry = None, False
                counters.without_odometry.record(now)
                counters.odometry_fault = unknown.finding
        if has_odometry:
            counters.with_odometry.record(now)

    def _decide(self, reports: Reports | None, stamp: int) -> list[Decision]:
        """Decide for the detections and for the tracks, as far as anyone reads them."""
        counters, is_observed = self.counters, bool(self.observers)
        seconds = (stamp - self._clock.steps) / 1e9
        excluded = in_zones(self._ego.zones, reports) if reports else []
        counters.objects = counters.doubles = 0
        decisions, groups = [], None
        for output in self.detections, self.tracks:
            output.follow_subscribers()
            decision, joined = NOTHING, output.joined
            if reports and (output.port.wanted or is_observed):
                decision = output.decide(reports, excluded, seconds, is_observed, groups)
                groups = decision.groups
                counters.objects, counters.doubles = len(decision.published), output.joined - joined
            decisions.append(decision)
        counters.all_doubles += counters.doubles
        return decisions

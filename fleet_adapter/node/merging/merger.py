"""Make each merged message from the radars' newest frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fleet_adapter.config import Merge
from fleet_adapter.node.conversion import convert
from fleet_adapter.node.ego import Ego, Twist, Unknown
from fleet_adapter.node.events.counters import Faults
from fleet_adapter.node.events.event import Event
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.merging.account import account
from fleet_adapter.node.merging.align import FrameAtTick, Reports
from fleet_adapter.node.merging.fates import OVER_LIMIT, Fates
from fleet_adapter.node.merging.keep import Sorter, in_zones
from fleet_adapter.node.merging.output import Decision, MergedOutput
from fleet_adapter.node.merging.queue import QueuedFrame, RadarQueue
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.ports import Output, send
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.merged_stamps import MergedStamps
from fleet_adapter.node.timing.stamps import LATE
from fleet_adapter.node.wire.frame import MAX_OBJECTS, header_at
from fleet_adapter.node.wire.table import Array

MAX_MERGED = MAX_OBJECTS  # Of all radars together, before doubles are removed.

_OVERDUE = 1.4  # A radar's next frame is overdue this many of its periods after the last.
_FIRST_TICK = 1.5  # A new frame may wait this many periods for its tick, whatever `max_age` is.
_NOBODY = Output("", "", wanted=False)
_NOTHING = Decision([])

Usable = dict[RadarQueue, QueuedFrame]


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
        for queue in queues:
            queue.observers = self.observers
        self._ego, self._clock, self._space = ego, clock, space
        self._names = [queue.name for queue in queues]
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
        try:
            stamp, reports, decisions = self._publish(now)
        except Exception as error:  # A fault of ours must not stop the node, or the tracker.
            stamp, reports, decisions = self._recover(error, now), None, []
        try:
            if self.observers:
                self._tell_observers(stamp, reports, decisions)
        finally:
            for queue in self.queues:
                queue.passed_over.clear()
                if queue.frame:
                    queue.frame.is_new = False

    def _publish(self, now: float) -> tuple[int | None, Reports | None, list[Decision]]:
        usable = self._usable_frames(now)
        if any(frame.is_new for frame in usable.values()):
            newest = max([frame.time.smooth_stamp for frame in usable.values()])
            smooth_stamp = self._stamps.with_new_frame(newest, now)
        elif (due := self._stamps.without_new_frame(bool(usable), now)) is None:
            return None, None, []
        else:
            smooth_stamp = due
        stamp = smooth_stamp + self._clock.steps
        reports, decisions = self._decide(self._at_tick(usable, smooth_stamp, now), smooth_stamp)
        if send(self._messages(decisions, stamp), self.counters, now):
            self.counters.published.record(now)
        return stamp, reports, decisions

    def _recover(self, error: Exception, now: float) -> int | None:
        """Drop all that may have caused an error. Return the stamp of an empty message, if sent."""
        self.counters.crash(error, now)
        self.detections.forget()
        self.tracks.forget()
        for queue in self.queues:
            queue.frame = None
        if (smooth_stamp := self._stamps.after_error(now)) is None:
            return None
        stamp = smooth_stamp + self._clock.steps
        send(self._messages([_NOTHING, _NOTHING], stamp), self.counters, now)
        return stamp

    def _tell_observers(
        self, stamp: int | None, reports: Reports | None, decisions: list[Decision]
    ) -> None:
        frames = [
            (queue.name, frame)
            for queue in self.queues
            for frame in (*queue.passed_over, queue.frame)
            if frame and (stamp is not None or frame.left_out)
        ]
        if frames or stamp is not None:
            fates = account(frames, self._ego, stamp, reports, decisions or [_NOTHING, _NOTHING])
            for observer in self.observers.copy():
                observer(fates)

    def _usable_frames(self, now: float) -> Usable:
        oldest = now - self._clock.resolution - self.settings.max_age
        grace = max(_FIRST_TICK * self.period - self.settings.max_age, 0.0)
        usable = {}
        for queue in self.queues:
            is_new = queue.frame and queue.frame.is_new
            if frame := queue.review(self._ego, oldest - grace if is_new else oldest, now):
                usable[queue] = frame
        if sum([len(frame.objects.uuids) for frame in usable.values()]) > MAX_MERGED:
            self._share_limit(usable, now)
        return usable

    def _share_limit(self, usable: Usable, now: float) -> None:
        """Cut the longest frames down to equal shares of what the others leave."""
        room = MAX_MERGED
        for done, queue in enumerate(sorted(usable, key=lambda of: len(usable[of].objects.uuids))):
            count, share = len(usable[queue].objects.uuids), room // (len(usable) - done)
            if count > share:
                self.counters.over_limit.record(now, f"{count - share} far objects of {queue.name}")
                queue.left_out.record(now, OVER_LIMIT)
                usable[queue].keep_nearest(share)
            room -= min(count, share)

    def _at_tick(self, usable: Usable, smooth_stamp: int, now: float) -> list[FrameAtTick]:
        clock, frames = self._clock, []
        for queue, frame in usable.items():
            if queue.used == -math.inf:
                queue.left_out = Event()  # It was only starting.
            queue.used = now
            age = smooth_stamp - frame.time.smooth_stamp
            age += round(queue.settings.correction.delay * 1e9)
            motion = self._motion(smooth_stamp + clock.steps - age // 2, now)
            waited = now - frame.time.received - clock.resolution
            is_overdue = waited > _OVERDUE * queue.timing.period
            radar = self.queues.index(queue)
            frames.append(FrameAtTick(frame, radar, age / 1e9, motion, is_overdue))
        if frames and all(frame.motion for frame in frames):
            self.counters.with_odometry.record(now)
        return frames

    def _motion(self, stamp: int, now: float) -> Twist | None:
        try:
            return self._ego.twist(stamp)
        except Unknown as unknown:
            self.counters.without_odometry.record(now)
            self.counters.odometry_fault = unknown.finding
            return None

    def _decide(
        self, frames: list[FrameAtTick], smooth_stamp: int
    ) -> tuple[Reports | None, list[Decision]]:
        """Decide for the detections and for the tracks, as far as anyone reads them."""
        counters, is_observed = self.counters, bool(self.observers)
        counters.objects = counters.doubles = 0
        reports, groups, decisions = None, None, []
        for output in self.detections, self.tracks:
            output.follow_subscribers()
            decision = _NOTHING
            if frames and (output.port.wanted or is_observed):
                if not reports:
                    reports = Reports(frames)
                    excluded = in_zones(self._ego.zones, self._names, reports)
                joined = output.joined
                decision = output.decide(reports, excluded, smooth_stamp / 1e9, is_observed, groups)
                groups = decision.groups
                counters.objects, counters.doubles = len(decision.published), output.joined - joined
            decisions.append(decision)
        counters.all_doubles += counters.doubles
        return reports, decisions

    def _messages(self, decisions: list[Decision], stamp: int) -> list[tuple[Output, bytes]]:
        """Convert the objects of each output that is wanted, and those that both have only once."""
        (detections, tracks), (detected, tracked) = self.outputs, decisions
        if detections.wanted and tracks.wanted and detected.groups is tracked.groups:
            return self._converted(tracked, self.outputs, detected.published, stamp)
        messages = []
        if detections.wanted:
            messages += self._converted(detected, [detections, _NOBODY], None, stamp)
        if tracks.wanted:
            messages += self._converted(tracked, [_NOBODY, tracks], None, stamp)
        return messages

    def _converted(
        self, decision: Decision, ports: list[Output], detected: Array | None, stamp: int
    ) -> list[tuple[Output, bytes]]:
        """`detected` are the detections, where they share the groups of the tracks' decision."""
        _, groups, _, needed, uuids = decision
        if not (groups and len(needed)):
            return [(port, header_at(stamp, self._ego.frame, 0)) for port in ports]
        selections: tuple[Array | None, Array | None] = None, None
        if detected is not None and detected.tobytes() != needed.tobytes():
            tracked, needed = needed, np.union1d(detected, needed)
            selections = needed.searchsorted(detected), needed.searchsorted(tracked)
        values, own_uuids = groups.objects
        stage = self._space.staged(Objects(values, own_uuids if uuids is None else uuids), needed)
        return convert(stage, header_at(stamp, self._ego.frame, len(needed)), ports, selections)

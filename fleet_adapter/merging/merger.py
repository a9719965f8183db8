"""Make each merged message from the radars' newest frames."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.config import Merge
from fleet_adapter.conversion import convert
from fleet_adapter.ego import Ego, Twist, Unknown
from fleet_adapter.events.counters import Faults
from fleet_adapter.events.event import Event
from fleet_adapter.events.report import Finding
from fleet_adapter.merging.account import Decisions, account
from fleet_adapter.merging.align import align
from fleet_adapter.merging.associate import associate
from fleet_adapter.merging.choose import best_first, fill_in, first_of_group
from fleet_adapter.merging.fates import Fates
from fleet_adapter.merging.feed import Feed, HeldFrame
from fleet_adapter.merging.identify import Identities
from fleet_adapter.merging.keep import Sorter
from fleet_adapter.merging.memory import Memory
from fleet_adapter.objects import Objects
from fleet_adapter.ports import Output, send
from fleet_adapter.staging import Workspace
from fleet_adapter.timing.merged_stamps import MergedStamps
from fleet_adapter.timing.reference import Reference
from fleet_adapter.timing.stamps import judge_stamps
from fleet_adapter.wire.frame import MAX_OBJECTS, header_at

MAX_MERGED = MAX_OBJECTS  # Of all radars together, before doubles are removed.

Usable = dict[Feed, HeldFrame]


@dataclass(slots=True)
class MergeCounters(Faults):
    published: Event = field(default_factory=Event)
    with_odometry: Event = field(default_factory=Event)
    without_odometry: Event = field(default_factory=Event)
    over_limit: Event = field(default_factory=Event)
    odometry_fault: Finding | None = None
    objects: int = 0  # In the last message, before `keep`.
    doubles: int = 0
    all_doubles: int = 0


class Merger:
    def __init__(
        self,
        settings: Merge,
        feeds: list[Feed],
        ego: Ego,
        reference: Reference,
        space: Workspace,
        now: float,
    ) -> None:
        self.feeds = feeds
        self.counters = MergeCounters()
        self.outputs = [
            Output(settings.topics.detections, "merged_detections", on_demand=True),
            Output(settings.topics.tracks, "merged_tracks", on_demand=True),
        ]
        # Each is called at the end of a tick. Add and remove them in place.
        self.observers: list[Callable[[Fates], object]] = []
        for feed in feeds:
            feed.observers = self.observers
        self._ego, self._reference, self._space = ego, reference, space
        self._stamps = MergedStamps(reference, now)
        self._seconds = 0.0  # The time of the last message, without the clock's steps.
        self.configure(settings)
        self.forget()

    def configure(self, settings: Merge) -> None:
        self.settings, self._reference.max_age = settings, settings.max_age
        self._sorters = Sorter(settings.keep.detections), Sorter(settings.keep.tracks)

    def forget(self) -> None:
        self._memory, self._identities = Memory(), Identities()

    def merge(self, now: float) -> None:
        """Publish both outputs if a frame is new."""
        judge_stamps([feed.timing for feed in self.feeds], self._reference, now)
        pace = self._reference.clock.pace(now)
        usable = {
            feed: frame for feed in self.feeds if (frame := feed.review(self._ego, pace, now))
        }
        moment = decisions = None
        if any(frame.is_new for frame in usable.values()):
            newest = max(frame.time.stamp + frame.time.shift for frame in usable.values())
            moment = self._stamps.with_frames(newest, now)
        elif not usable:
            moment = self._stamps.without_frames(1 / self.settings.rate, now)
        if moment:
            if moment.elapsed < 0:
                self.forget()
            self._seconds += moment.elapsed
            decisions = self._publish(usable, moment.stamp, pace, now)
        if self.observers:
            self._tell_observers(moment.stamp if moment else None, decisions)
        for feed in self.feeds:
            feed.passed_over.clear()
            if feed.frame:
                feed.frame.is_new = False

    def _publish(self, usable: Usable, stamp: int, pace: float, now: float) -> Decisions | None:
        counters, frames = self.counters, list(usable.values())
        if not frames:
            counters.objects = counters.doubles = 0
            header = header_at(stamp, self._ego.frame, 0)
            self._send((header, header), now)
            return None
        if sum(len(frame.objects.uuids) for frame in frames) > MAX_MERGED:
            self._share_limit(usable, now)
        for feed in usable:
            if feed.used == -np.inf:
                feed.left_out = Event()  # It was only starting.
            feed.used = now
        stamps = [frame.time.stamp + frame.time.shift for frame in frames]
        motions = [self._motion((measured + stamp) // 2, now) for measured in stamps]
        if all(motions):
            counters.with_odometry.record(now)

        objects, memory = Objects.joined([frame.objects for frame in frames]), self._memory
        values, labels = objects.values, objects.likeliest_labels()
        frame_of = np.arange(len(frames)).repeat([len(frame.objects.uuids) for frame in frames])
        about = [
            (self.feeds.index(feed), frame.is_new, feed.timing.is_overdue(frame.time, pace))
            for feed, frame in usable.items()
        ]
        radar, fresh, overdue = np.array(about).T.take(frame_of, 1)
        memory.recall(objects)
        align(values, frame_of, [(stamp - measured) / 1e9 for measured in stamps], motions)
        memory.group = group = associate(objects, labels, frame_of, memory.group)
        order = best_first(values, overdue, memory.uncertainty)
        source = first_of_group(order, group)
        (chosen,) = (source == np.arange(len(source))).nonzero()
        fill_in(values, labels, group, order, chosen)
        # With a position covariance, Autoware's tracker trusts a speed that has none to 1 cm/s.
        values[row.HAS_VARIANCES] *= values[row.HAS_VARIANCES + row.VELOCITY]
        uuids = self._identities.assign(
            objects, radar, group, memory.previous, self._seconds, motions[0]
        )
        counters.objects, counters.doubles = len(chosen), len(source) - len(chosen)
        counters.all_doubles += counters.doubles

        failed = (
            self._sorters[0].failed_keys(objects, labels),
            self._sorters[1].failed_keys(objects, labels),
        )
        (detections,) = ((failed[0] < 0) & (fresh > 0))[chosen].nonzero()
        (tracks,) = (failed[1][chosen] < 0).nonzero()
        stage = self._space.staged(Objects(values, uuids), chosen)
        header = header_at(stamp, self._ego.frame, len(chosen))
        self._send(convert(stage, header, detections, tracks), now)
        return Decisions(values, uuids, source, fresh, failed)

    def _tell_observers(self, stamp: int | None, decisions: Decisions | None) -> None:
        frames = []
        for feed in self.feeds:
            for frame in feed.passed_over:
                if frame.frame_id != self._ego.frame:
                    feed.place(frame, self._ego)
                frames.append((feed.name, frame))
            if feed.frame and (decisions or feed.frame.left_out):
                frames.append((feed.name, feed.frame))
        if frames or stamp is not None:
            fates = account(frames, self._ego.frame, stamp, decisions)
            for observer in self.observers.copy():
                observer(fates)

    def _send(self, messages: tuple[bytes, bytes], now: float) -> None:
        if send(self.outputs, messages, self.counters, now):
            self.counters.published.record(now)

    def _motion(self, stamp: int, now: float) -> Twist | None:
        try:
            return self._ego.twist(stamp)
        except Unknown as unknown:
            self.counters.without_odometry.record(now)
            self.counters.odometry_fault = unknown.finding
            return None

    def _share_limit(self, usable: Usable, now: float) -> None:
        """Cut the longest frames down to equal shares of what the others leave."""
        room = MAX_MERGED
        for done, feed in enumerate(sorted(usable, key=lambda of: len(usable[of].objects.uuids))):
            count, share = len(usable[feed].objects.uuids), room // (len(usable) - done)
            if count > share:
                cause = f"{count - share} far objects of {feed.name}"
                self.counters.over_limit.record(now, cause)
                feed.left_out.record(now, f"{cause} are over the limit of {MAX_MERGED} in all")
                feed.keep_nearest(usable[feed], share)
            room -= min(count, share)

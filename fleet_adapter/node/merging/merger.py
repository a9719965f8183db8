"""Make each merged message from the radars' newest frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from fleet_adapter.config import Merge
from fleet_adapter.node.conversion import convert
from fleet_adapter.node.ego import Ego, Twist, Unknown
from fleet_adapter.node.events.counters import Faults
from fleet_adapter.node.events.event import Event
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.merging.account import account
from fleet_adapter.node.merging.decide import Decider, Decisions, Part
from fleet_adapter.node.merging.fates import Fates
from fleet_adapter.node.merging.feed import Feed, HeldFrame
from fleet_adapter.node.merging.keep import Sorter
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.ports import Output, send
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.timing.merged_stamps import MergedStamps
from fleet_adapter.node.timing.reference import Reference
from fleet_adapter.node.timing.stamps import judge_stamps
from fleet_adapter.node.wire.frame import MAX_OBJECTS, header_at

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
        self._decider = Decider()
        self.configure(settings)

    def configure(self, settings: Merge) -> None:
        self.settings, self._reference.max_age = settings, settings.max_age
        self._decider.sorters = Sorter(settings.keep.detections), Sorter(settings.keep.tracks)

    def forget(self) -> None:
        self._decider.forget()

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
            self._decider.advance(moment.elapsed)
            decisions = self._publish(usable, moment.stamp, pace, now)
        if self.observers:
            self._tell_observers(moment.stamp if moment else None, decisions)
        for feed in self.feeds:
            feed.passed_over.clear()
            if feed.frame:
                feed.frame.is_new = False

    def _publish(self, usable: Usable, stamp: int, pace: float, now: float) -> Decisions | None:
        counters = self.counters
        if sum([len(frame.objects.uuids) for frame in usable.values()]) > MAX_MERGED:
            self._share_limit(usable, now)
        parts = []
        for feed, frame in usable.items():
            if feed.used == -math.inf:
                feed.left_out = Event()  # It was only starting.
            feed.used = now
            measured, radar = frame.time.stamp + frame.time.shift, self.feeds.index(feed)
            motion = self._motion((measured + stamp) // 2, now)
            overdue = feed.timing.is_overdue(frame.time, pace)
            parts.append(
                Part(frame.objects, radar, (stamp - measured) / 1e9, motion, frame.is_new, overdue)
            )
        if parts and all(part.motion for part in parts):
            counters.with_odometry.record(now)

        detections, tracks = self.outputs
        everything = tracks.wanted or bool(self.observers)
        decisions = (
            self._decider.decide(parts, everything) if everything or detections.wanted else None
        )
        counters.objects = len(decisions.chosen) if decisions else 0
        counters.doubles = len(decisions.source) - counters.objects if decisions else 0
        counters.all_doubles += counters.doubles
        if send(self._messages(decisions, stamp), counters, now):
            counters.published.record(now)
        return decisions

    def _messages(self, decisions: Decisions | None, stamp: int) -> list[tuple[Output, bytes]]:
        """Convert only the objects that an output with a subscriber has."""
        detections, tracks = self.outputs
        if decisions and (detections.wanted or tracks.wanted):
            chosen = decisions.chosen
            is_detection = (decisions.failed[0][chosen] < 0) & (decisions.fresh[chosen] > 0)
            is_track = decisions.failed[1][chosen] < 0 if tracks.wanted else is_detection
            (needed,) = (is_detection | is_track if detections.wanted else is_track).nonzero()
            if len(needed):
                stage = self._space.staged(
                    Objects(decisions.values, decisions.uuids), chosen[needed]
                )
                selections = is_detection[needed].nonzero()[0], is_track[needed].nonzero()[0]
                header = header_at(stamp, self._ego.frame, len(needed))
                return convert(stage, header, self.outputs, selections)
        empty = header_at(stamp, self._ego.frame, 0)
        return [(detections, empty), (tracks, empty)]

    def _tell_observers(self, stamp: int | None, decisions: Decisions | None) -> None:
        frames = []
        for feed in self.feeds:
            for frame in feed.passed_over:
                if frame.frame_id != self._ego.frame:
                    feed.place(frame, self._ego)
                frames.append((feed.name, frame))
            if feed.frame and (stamp is not None or feed.frame.left_out):
                frames.append((feed.name, feed.frame))
        if frames or stamp is not None:
            fates = account(frames, self._ego.frame, stamp, decisions)
            for observer in self.observers.copy():
                observer(fates)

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

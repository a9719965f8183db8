"""Make each merged message from the radars' newest frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from fleet_adapter.config import Merge
from fleet_adapter.conversion import convert
from fleet_adapter.ego import Ego, Twist, Unknown
from fleet_adapter.events.counters import Faults
from fleet_adapter.events.event import Event
from fleet_adapter.events.report import Finding
from fleet_adapter.merging.align import Aligned, align
from fleet_adapter.merging.feed import Feed
from fleet_adapter.merging.identify import Groups, Identities
from fleet_adapter.merging.keep import kept
from fleet_adapter.objects import Objects
from fleet_adapter.ports import Output, send
from fleet_adapter.staging import Workspace
from fleet_adapter.timing.clock import Clock
from fleet_adapter.timing.moment import MergedStamps, in_step
from fleet_adapter.wire.frame import MAX_OBJECTS, header_at

MAX_MERGED = MAX_OBJECTS  # Of all radars together, before doubles are removed.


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
        clock: Clock,
        space: Workspace,
        now: float,
    ) -> None:
        self.settings = settings
        self.feeds = feeds
        self.counters = MergeCounters()
        self.outputs = [
            Output(settings.topics.detections, "merged_detections"),
            Output(settings.topics.tracks, "merged_tracks"),
        ]
        self.observe: Callable[[list[Feed], Aligned, Groups], object] = lambda *_: None
        self._ego, self._clock, self._space = ego, clock, space
        self._identities = Identities()
        self._stamps = MergedStamps(now)

    def merge(self, now: float) -> None:
        """Publish both outputs, unless there are frames but none newer than the last message."""
        clock, odometry = self._clock.at(now), self._ego.motion.stamps
        witnesses = [clock, *(stamp / 1e9 for stamp in odometry[-1:])]
        ready = [feed for feed in self.feeds if feed.prepare(self._ego, now)]
        feeds = in_step(ready, witnesses, self._clock.pace(now), now, self.settings.max_age)
        if not feeds:
            self._publish_nothing(clock, now)
            return
        stamp = max(feed.stamp for feed in feeds)
        if self._stamps.went_back(stamp):
            self.forget()
        if self._stamps.advance(stamp, clock):
            self._publish(feeds, stamp, now)

    def forget(self) -> None:
        self._identities = Identities()

    def _publish(self, feeds: list[Feed], stamp: int, now: float) -> None:
        counters, keep = self.counters, self.settings.keep
        if sum(feed.count for feed in feeds) > MAX_MERGED:
            self._share_limit(feeds, now)
        motions = [self._motion((feed.stamp + stamp) // 2, now) for feed in feeds]
        scene = align(feeds, stamp, motions)
        for feed in feeds:
            if feed.used == -math.inf:
                feed.left_out = Event()  # It was only starting.
            feed.fresh, feed.used = False, now
        _, uuids, chosen = groups = self._identities.resolve(scene, motions[0])
        self.observe(feeds, scene, groups)
        if all(motions):
            counters.with_odometry.record(now)
        counters.objects, counters.doubles = len(chosen), len(uuids) - len(chosen)
        counters.all_doubles += counters.doubles

        tracks = kept(scene, chosen, keep.tracks)
        detections = kept(scene, chosen, keep.detections, scene.fresh)
        stage = self._space.staged(Objects(scene.objects.values, uuids), chosen)
        header = header_at(stamp, self._ego.frame, len(chosen))
        self._send(convert(stage, header, detections, tracks), now)

    def _publish_nothing(self, clock: float, now: float) -> None:
        if (stamp := self._stamps.of_silence(clock, self.settings.max_age, now)) is None:
            return
        self.counters.objects = self.counters.doubles = 0
        header = header_at(stamp, self._ego.frame, 0)
        self._send((header, header), now)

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

    def _share_limit(self, feeds: list[Feed], now: float) -> None:
        """Cut the longest frames down to equal shares of what the others leave."""
        room = MAX_MERGED
        for done, feed in enumerate(sorted(feeds, key=lambda feed: feed.count)):
            if feed.count > (share := room // (len(feeds) - done)):
                cause = f"{feed.count - share} far objects of {feed.name}"
                self.counters.over_limit.record(now, cause)
                feed.left_out.record(now, f"{cause} are over the limit of {MAX_MERGED} in all")
                feed.keep_nearest(share)
            room -= feed.count

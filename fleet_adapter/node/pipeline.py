"""One radar: bytes in, objects and bytes out, and counters."""

import math
import warnings
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from fleet_adapter.config import Radar, Settings
from fleet_adapter.node.conversion import convert
from fleet_adapter.node.ego import Ego, Unknown
from fleet_adapter.node.events.counters import Counters
from fleet_adapter.node.events.report import Cause
from fleet_adapter.node.frozen import FrozenCheck
from fleet_adapter.node.inputs import NoRadarInfo, reader_for
from fleet_adapter.node.inputs.checks import Checks, count_faults
from fleet_adapter.node.inputs.frame_stage import FrameStage
from fleet_adapter.node.merging import RadarQueue, fates
from fleet_adapter.node.objects import POSITION, RadarFrame
from fleet_adapter.node.ports import Input, Output, send
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.timing.stamps import FrameTime, Timing
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import header_at, stamp_of
from fleet_adapter.node.wire.table import Array


class Arrival(NamedTuple):
    """What became of one message from a radar."""

    data: bytes
    now: float
    dropped: str  # Why, as a key of `Counters.drops`, or "".
    frame: RadarFrame | None  # All of its objects, unless it was dropped.
    passed: Array | None  # Those that `max_lateral_speed` leaves, unless all.


class Pipeline:
    """Reads, converts and checks one radar's frames. Bad input is counted and never raises."""

    def __init__(
        self, radar: Radar, ego: Ego, timing: Timing, space: Workspace, merged: bool
    ) -> None:
        # NaN and infinity pass through and are counted. np.errstate would cost 15 µs a frame.
        warnings.filterwarnings("ignore", category=RuntimeWarning, module=r"fleet_adapter\.")
        self.name, self.settings = radar.name, radar.settings
        self.counters = Counters()
        self.timing = timing
        self.keeps_latest = merged
        self.latest: RadarFrame | None = None
        self.observers: list[Callable[[Arrival], object]] = []  # Called for each message.
        self.frozen, self._ego = FrozenCheck(ego, radar.name), ego
        self.reader = reader_for(radar.name, radar.settings, ego, space)
        self.latch, self.mount = self.reader.latch, self.reader.mount
        self.queue = None
        if merged:
            self.queue = RadarQueue(radar.name, timing, radar.settings, self.mount, self.frozen)

        topics = radar.settings.topics
        self.frames = Input(topics.objects, self.reader.role, self.on_objects)
        self.radar_info = Input(topics.radar_info, "radar_info", self.on_radar_info)
        self.inputs = [self.radar_info, self.frames] if self.latch else [self.frames]
        self.outputs = [
            Output(getattr(topics, role), role, on_demand=merged)
            for role in ("detections", "tracks")
        ]

    @property
    def has_delivered(self) -> bool:
        return self.queue.used > -math.inf if self.queue else self.counters.converted.count > 0

    def configure(self, settings: Settings) -> None:
        """Use these settings from the next frame on."""
        self.settings = settings
        self.reader.configure(settings)
        if self.queue:
            self.queue.settings = settings

    def choose_urgency(self) -> None:
        """Wake only for what cannot wait: a first RadarInfo, and frames that someone awaits."""
        self.radar_info.urgent = bool(self.latch and not self.latch.latched)
        self.frames.urgent = self.outputs[0].wanted or self.outputs[1].wanted

    def on_radar_info(self, data: bytes, now: float) -> None:
        assert self.latch
        try:
            self.latch.offer(data)
        except DecodeError as error:
            self.counters.undecodable_radar_info.record(now, str(error))

    def on_objects(self, data: bytes, now: float) -> None:
        counters, started = self.counters, perf_counter()
        frame = passed = dropped = None
        try:
            stage = self.reader.read(data)
            passed = stage.passed
            frame = self._pass_on(stage, now)
        except NoRadarInfo:
            dropped = counters.before_radar_info
            dropped.record(now)
        except DecodeError as error:
            dropped = counters.undecodable
            dropped.record(now, str(error))
            self.timing.note_unreadable()
        except Unknown as unknown:
            counters.unknown = unknown.finding
            if unknown.finding.cause is Cause.NO_TRANSFORM:
                dropped, reason = counters.no_transform, fates.NO_TRANSFORM
            else:
                dropped, reason = counters.no_odometry, fates.NO_ODOMETRY
            dropped.record(now)
            time = self.timing.note(stamp_of(data), now)
            if self.queue and self.queue.observers:
                self.queue.note_dropped(self.reader.decode(data, as_sent=True), time, reason)
        except Exception as error:  # A fault of ours must not stop the other radars.
            dropped = counters.crashed
            counters.crash(error, now)
        counters.processing_seconds += perf_counter() - started
        for observer in self.observers:
            why = next((key for key, event in counters.drops.items() if event is dropped), "")
            observer(Arrival(data, now, why, frame, passed))

    def _pass_on(self, stage: FrameStage, now: float) -> RadarFrame | None:
        """Check a frame and send it on. Return a copy of it if anyone needs one."""
        counters, (detections, tracks), passed = self.counters, self.outputs, stage.passed
        time, frame = self.timing.note(stage.stamp, now), None
        counters.objects_in_last_frame = stage.count
        counters.impossible_covariances += stage.impossible.count(1)
        if passed is not None:
            counters.too_fast_sideways += stage.count - len(passed)
        is_sound = stage.part(Checks).all_pass(stage.count) or self._count_faults(stage, now)
        # The stage is done with before anything is sent, since a sink may convert another frame.
        if self.keeps_latest or self.observers:
            frame = RadarFrame(stage.stamp, stage.frame_id, stage.objects())
            if self.keeps_latest:
                self._keep(frame, time, is_sound, passed)
        if not (detections.wanted or tracks.wanted) or send(
            convert(stage, self._header(stage), self.outputs, (passed, passed)), counters, now
        ):
            counters.note_converted(now)
        return frame

    def _count_faults(self, stage: FrameStage, now: float) -> bool:
        """Count what is wrong outside the zones, and say whether the frame is sound after all."""
        objects, ego = stage.objects(), self._ego
        whole = True
        if ego.zones.by_name and (mount := ego.mounts.between(stage.frame_id, ego.frame)):
            positions = mount.turn(objects.plane(POSITION)) + mount.position
            outside = ego.zones.outside(self.name, positions)
            objects, whole = objects.select(outside.nonzero()[0]), bool(outside.all())
        return not count_faults(objects, self.counters, now) and whole

    def _keep(self, frame: RadarFrame, time: FrameTime, sound: bool, passed: Array | None) -> None:
        """Hold a frame for the merger, the markers and the health checks."""
        self.frozen.add(*frame)
        if self.queue:
            self.queue.offer(frame, time, sound, passed)
        if passed is not None:
            frame = frame._replace(objects=frame.objects.select(passed))
        self.latest = frame

    def _header(self, stage: FrameStage) -> bytes:
        """The radar's own outputs have the time of the measurement."""
        if stage.header and not self.reader.delay:
            return stage.header
        # A delay never makes a stamp negative, since rclcpp throws on such a time.
        stamp = max(stage.stamp - self.reader.delay, min(stage.stamp, 0))
        return header_at(stamp, stage.frame_id, stage.count)

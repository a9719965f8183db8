"""One radar: bytes in, objects and bytes out, and counters."""

import math
import warnings
from time import perf_counter

from fleet_adapter.config import DEFAULTED, Radar, Settings
from fleet_adapter.node.conversion import convert
from fleet_adapter.node.ego import Ego, Unknown
from fleet_adapter.node.events.counters import Counters
from fleet_adapter.node.inputs.checks import Checks
from fleet_adapter.node.inputs.fields import FrameStage
from fleet_adapter.node.inputs.latch import Latch
from fleet_adapter.node.inputs.radar_objects import RadarObjectsReader
from fleet_adapter.node.inputs.radar_tracks import RadarTracksReader
from fleet_adapter.node.merging import Feed, HeldFrame, fates
from fleet_adapter.node.objects import Objects, Reading
from fleet_adapter.node.ports import Input, Output, send
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.timing.stamps import FrameTime, Timing
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.table import Array

_LONGEST_TO_WAIT = 128  # Objects. A longer frame gains little from being read with others.

WaitingFrame = tuple[RadarObjectsReader, Frame, FrameTime]


class Pipeline:
    """Reads, converts and checks one radar's frames. Bad input is counted and never raises."""

    def __init__(
        self, radar: Radar, ego: Ego, timing: Timing, space: Workspace, merged: bool
    ) -> None:
        # NaN and infinity pass through and are counted. np.errstate would cost 15 µs a frame.
        warnings.filterwarnings("ignore", category=RuntimeWarning, module=r"fleet_adapter\.")
        self.name = radar.name
        self.counters = Counters()
        self.timing = timing
        self.feed = Feed(radar.name, timing, radar.settings) if merged else None
        self.keeps_latest = merged
        self.latest: Reading | None = None
        # A frame that only the merger needs may wait for the next tick: see batch.py.
        self.may_wait = False
        self.waiting: WaitingFrame | None = None
        self._ego, self._space = ego, space
        self._reader: RadarObjectsReader | RadarTracksReader | None = None

        topics = radar.settings.topics
        self.reads_tracks = tracks = radar.settings.input == "radar_tracks"  # Or RadarObjects.
        self.latch = None if tracks else Latch()
        self.frames = Input(
            topics.objects, "radar_tracks" if tracks else "objects", self.on_objects
        )
        self.radar_info = Input(topics.radar_info, "radar_info", self.on_radar_info)
        self.inputs = [self.frames] if tracks else [self.radar_info, self.frames]
        self.outputs = [
            Output(getattr(topics, role), role, on_demand=merged)
            for role in ("detections", "tracks")
        ]
        self.configure(radar.settings)

    @property
    def unused_defaults(self) -> list[str]:
        """The fields whose `default_*` setting is known to have no effect on this radar."""
        if self.reads_tracks:
            return [name for name in DEFAULTED if not name.startswith("size")]
        latched = self.latch and self.latch.latched
        return [name for name in DEFAULTED if latched and name in latched.fields]

    @property
    def mount_frame(self) -> str:
        """The frame where the radar sits, as far as its messages tell."""
        if isinstance(self._reader, RadarTracksReader):
            return self._reader.frame_id
        return self.latch.latched.frame_id if self.latch and self.latch.latched else ""

    @property
    def has_delivered(self) -> bool:
        return self.feed.used > -math.inf if self.feed else self.counters.converted.count > 0

    def configure(self, settings: Settings) -> None:
        """Use these settings from the next frame on."""
        self.settings = settings
        if self.reads_tracks:
            self._reader = RadarTracksReader(settings, self._ego, self._space)
        elif self.latch and (latched := self.latch.latched):
            self._reader = RadarObjectsReader(settings, latched.fields, self._space)
        if self.feed:
            self.feed.settings = settings

    def choose_urgency(self) -> None:
        """Wake only for what cannot wait: a first RadarInfo, and frames that someone awaits."""
        self.radar_info.urgent = self._reader is None
        self.frames.urgent = self.outputs[0].wanted or self.outputs[1].wanted

    def on_radar_info(self, data: bytes, now: float) -> None:
        assert self.latch
        try:
            self.latch.offer(data)
        except DecodeError as error:
            self.counters.undecodable_radar_info.record(now, str(error))
        if self._reader is None:
            self.configure(self.settings)

    def on_objects(self, data: bytes, now: float) -> None:
        counters, reader, started = self.counters, self._reader, perf_counter()
        detections, tracks = self.outputs
        try:
            if self.waiting:
                self._read_waiting(*self.waiting)
            if reader is None:
                counters.before_radar_info.record(now)
            elif isinstance(reader, RadarTracksReader):
                frame, stage = reader.read(data)
                self._pass_on(frame, self.timing.note(frame.stamp, now), stage)
            else:
                frame = reader.parse(data)
                time = self.timing.note(frame.stamp, now)
                wanted = detections.wanted or tracks.wanted
                if self.may_wait and not wanted and frame.count <= _LONGEST_TO_WAIT:
                    self.waiting = reader, frame, time
                else:
                    self._pass_on(frame, time, reader.read(frame))
        except DecodeError as error:
            counters.undecodable.record(now, str(error))
            self.timing.note_unreadable()
        except Unknown as unknown:
            counters.unknown = unknown.finding
            if unknown.stamp is None:
                self.timing.note_unreadable()
            else:
                self.timing.note(unknown.stamp, now)
            mount = unknown.finding.cause == "no transform"
            (counters.no_transform if mount else counters.no_odometry).record(now)
        except Exception as error:  # A fault of ours must not stop the other radars.
            counters.crash(error, now)
        counters.processing_seconds += perf_counter() - started

    def keep(
        self,
        frame: Frame,
        time: FrameTime,
        objects: Objects,
        is_sound: bool,
        passed: Array | None = None,
    ) -> None:
        """Hold a frame for the merger and the watchers. `passed` is what the noise filter left."""
        held = HeldFrame(time, frame.frame_id, objects, objects, is_sound)
        if passed is not None:
            held.narrow(passed, fates.NOISE)
        self.latest = Reading(frame.stamp, frame.frame_id, held.objects)
        if self.feed:
            self.feed.offer(held, time.received)

    def _read_waiting(self, reader: RadarObjectsReader, frame: Frame, time: FrameTime) -> None:
        self.waiting = None
        self._pass_on(frame, time, reader.read(frame))

    def _pass_on(self, frame: Frame, time: FrameTime, stage: FrameStage) -> None:
        counters, (detections, tracks), now = self.counters, self.outputs, time.received
        checks, passed = stage.part(Checks), stage.passed
        sound = checks.check(0, frame.count, checks.in_range(), counters, now)
        if passed is not None:
            counters.too_fast_sideways += frame.count - len(passed)
        # The stage is done with before anything is sent, since a sink may convert another frame.
        if self.keeps_latest:
            self.keep(frame, time, stage.objects(), sound, passed)
        wanted = detections.wanted or tracks.wanted
        if not wanted or send(
            convert(stage, frame.header, self.outputs, (passed, passed)), counters, now
        ):
            counters.note_converted(now)

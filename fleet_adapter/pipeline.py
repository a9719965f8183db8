"""One radar: bytes in, bytes out, and counters."""

from time import perf_counter

from fleet_adapter.config import Radar, Settings
from fleet_adapter.conversion.converter import Converter
from fleet_adapter.conversion.latch import DEFAULTED, Declaration, Latch
from fleet_adapter.conversion.plan import Profile
from fleet_adapter.health.counters import Counters
from fleet_adapter.ports import Input, Output
from fleet_adapter.wire.cdr import DecodeError
from fleet_adapter.wire.frame import Frame, without_stamp


class Pipeline:
    """Gates and converts one radar's frames. Bad input is counted and never raises."""

    def __init__(self, radar: Radar, converter: Converter) -> None:
        self.name = radar.name
        self.settings = radar.settings
        topics = radar.settings.topics
        self.radar_info = Input(topics.radar_info, "radar_info", self.on_radar_info)
        self.inputs = [self.radar_info, Input(topics.objects, "objects", self.on_objects)]
        self.outputs = [Output(topics.detections, "detections"), Output(topics.tracks, "tracks")]
        self.latch = Latch()
        self.counters = Counters()
        self._converter = converter
        self._profile: Profile | None = None
        self._last_radar_info: bytes | None = None

    @property
    def defaults(self) -> dict[str, float]:
        """The value that stands in for each field that a radar may leave out."""
        return {name: getattr(self.settings, f"default_{name}") for name in DEFAULTED}

    def configure(self, settings: Settings) -> None:
        """Use these settings from the next frame on."""
        self.settings = settings
        if latched := self.latch.latched:
            self._profile = Profile.of(
                settings.topics.objects,
                latched.fields,
                self.defaults,
                settings.classification_remap,
            )

    def on_radar_info(self, data: bytes, now: float) -> None:
        if (content := without_stamp(data)) == self._last_radar_info:
            return
        try:
            self.latch.offer(Declaration.decode(data))
        except DecodeError as error:
            self.counters.undecodable_radar_info.record(now, str(error))
            return
        self._last_radar_info = content
        if self._profile is None:
            self.configure(self.settings)

    def on_objects(self, data: bytes, now: float) -> None:
        counters = self.counters
        if self._profile is None:
            counters.before_radar_info.record(now)
            return
        started = perf_counter()
        try:
            frame = Frame(data)
        except DecodeError as error:
            counters.undecodable.record(now, str(error))
            return
        detections, tracks = self.outputs
        try:
            finite, impossible = self._converter.convert(
                frame, self._profile, detections.send, tracks.send
            )
        except RuntimeError as error:  # A refusing middleware must not stop the other radars.
            counters.failed.record(now, str(error))
            return
        counters.converted.record(now)
        counters.objects_in_last_frame = frame.count
        counters.impossible_covariances += impossible
        if not finite:
            counters.non_finite.record(now)
        counters.processing_seconds += perf_counter() - started

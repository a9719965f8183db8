"""The drivers' recent frames, each with what this node did with it.

The positions come from the drivers' bytes, so that the frames that the node drops are known too.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.merging.fates import ALREADY_SENT, REPEATED, Fate, Fates
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import RADAR_OBJECT, RADAR_TRACK
from fleet_adapter.node.wire.object_list import ObjectList, read_objects
from fleet_adapter.node.wire.table import Array, layout
from fleet_adapter.tools.compare import outcomes
from fleet_adapter.tools.compare.outcomes import LOST, Outcome, number_of
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.tracks.poses import Poses
from fleet_adapter.tools.tracks.topics import ObjectTopic

_FAULTS_OF_OURS = "failed", "internal error"  # These causes of a dropped frame excuse nothing.
_FRAMES_KEPT = 5  # Of each radar, however old, since the old chain repeats a silent radar's last.
_MERGER = ""  # In place of a radar's name, as in `ObjectTopic`.
_ARRIVED = attrgetter("arrived")


class Tick(NamedTuple):
    time: int  # ns, by record time
    outcomes: dict[str, Outcome]  # By kind of output.


@dataclass(eq=False, slots=True)
class DriverFrame:
    radar: Pipeline
    poses: Poses
    stamp: int  # ns
    arrived: int  # ns, by record time
    frame_id: str
    points: Array  # Rows of x, y and z, in that frame.
    velocities: Array  # As the driver sent them, as x + iy.
    ids: Array
    fate: Fate  # Of its objects in an output that shows no sign of them.
    converted: dict[str, Outcome] = field(default_factory=dict)  # In the radar's own outputs.
    ticks: list[tuple[Tick, slice]] = field(default_factory=list)  # And its objects' place in each.
    _places: dict[str, Array | None] = field(default_factory=dict)  # By frame id.

    def place(self, frame_id: str) -> Array | None:
        """Give the positions as x + iy in a frame, or None if there is no transform to it."""
        if frame_id not in self._places:
            place = self.poses.place(self.points, self.frame_id, frame_id, self.stamp)
            self._places[frame_id] = place
        return self._places[frame_id]

    def motion(self) -> tuple[int, Array, Array] | None:
        """Give what `Poses.predict` needs, if there is a transform to the vehicle's frame."""
        ego = self.poses.ego
        if (place := self.place(ego.frame)) is None:
            return None
        velocities = self.velocities * self.poses.turn(self.frame_id, ego.frame, self.stamp)
        is_relative = self.radar.reads_tracks and self.radar.settings.velocities == "relative"
        if is_relative and (own := ego.motion.at(self.stamp)):
            velocities += complex(own.x, own.y) + 1j * own.yaw_rate * place
        return self.stamp, place, velocities

    def in_own_output(self, kind: str) -> Outcome:
        return self.converted.get(kind) or Outcome.all_alike(self.fate, len(self.points))

    def in_merged_output(self, kind: str, time: int, is_repeat: bool) -> Outcome:
        """Give the outcome at the tick of this node that stands for an old message.

        That is the first tick with this frame. But if the old message repeats the frame, it is the
        later tick that is nearest to the message in record time.
        """
        if not self.ticks:
            return Outcome.all_alike(self.fate, len(self.points))
        later = self.ticks[1:] if is_repeat else []
        tick, columns = min(later, key=lambda of: abs(of[0].time - time), default=self.ticks[0])
        fates, rows, distances, message = tick.outcomes[kind]
        fates, rows = fates[columns], rows[columns]
        if is_repeat and not later and kind == "detections":  # A newer frame came at once.
            fates = np.where(rows < 0, fates, number_of(ALREADY_SENT))
        return Outcome(fates, rows, distances[columns], message)


class FrameHistory:
    def __init__(self, replay: Replay, poses: Poses, old: Sequence[ObjectTopic]) -> None:
        """Listen to those outputs of the replayed node that the old topics are compared with."""
        manager, self.replay, self.poses = replay.manager, replay, poses
        self.frames: dict[str, list[DriverFrame]] = {name: [] for name in manager.pipelines}
        self.beginnings: dict[str, tuple[int, int]] = {}  # Each first frame's stamp and arrival.
        self.joined_late = False  # The old chain has shown frames from before those.
        self.ticks: list[Tick] = []
        self._merged_kinds = {of.kind for of in old if not of.radar and manager.merger}
        self._sent: dict[str, dict[str, ObjectList]] = defaultdict(dict)  # By radar and kind.
        self._drops: dict[str, Counter[str]] = defaultdict(Counter)
        self._since_last_tick: dict[tuple[str, int, int], list[DriverFrame]] = defaultdict(list)
        self._held: dict[str, DriverFrame] = {}  # Each radar's frame that the merger holds.
        senders = {name: radar.outputs for name, radar in manager.pipelines.items()}
        if manager.merger:
            senders[_MERGER] = manager.merger.outputs
            if self._merged_kinds:
                manager.merger.observers.append(self._note_tick)
        for sender, outputs in senders.items():
            for output in outputs:
                kind = output.role.removeprefix("merged_")
                output.wanted = any(of.kind == kind and of.radar in (sender, _MERGER) for of in old)
                output.send = partial(self._note_sent, sender, kind)

    def add(self, radar: Pipeline, data: bytes) -> None:
        """Take a driver's message, just after the node has received it."""
        drops = Counter({cause: of.count for cause, of in radar.counters.drops.items() if of.count})
        dropped = next(iter(drops - self._drops[radar.name]), "")
        self._drops[radar.name], sent = drops, self._sent.pop(radar.name, {})
        fate = Fate("left_out", dropped) if dropped and dropped not in _FAULTS_OF_OURS else LOST
        try:
            frame = self._read(radar, data, fate)
        except DecodeError:
            return
        passes = abs(frame.velocities.imag) < radar.settings.max_lateral_speed
        for kind, message in sent.items():
            if (places := frame.place(message.frame_id)) is not None:
                frame.converted[kind] = outcomes.in_own_output(message, places, passes)
        self.frames[radar.name].append(frame)
        self.beginnings.setdefault(radar.name, (frame.stamp, frame.arrived))
        if self._merged_kinds and not dropped:
            self._since_last_tick[radar.name, frame.stamp, len(frame.points)].append(frame)

    def index_at(self, radar: str, time: int) -> int:
        """Count the radar's frames in memory that had arrived at a record time."""
        return bisect(self.frames[radar], time, key=_ARRIVED)

    def forget_before(self, time: int) -> None:
        for radar, frames in self.frames.items():
            del frames[: max(self.index_at(radar, time) - _FRAMES_KEPT, 0)]
        del self.ticks[: max(bisect(self.ticks, time, key=attrgetter("time")) - 1, 0)]

    def _read(self, radar: Pipeline, data: bytes, fate: Fate) -> DriverFrame:
        frame = Frame(data, layout(RADAR_TRACK if radar.reads_tracks else RADAR_OBJECT, 0))
        rows = memoryview(bytearray(max(frame.count, 1) * frame.layout.size))
        frame.unpack_into(rows)

        def column(fields: object, code: str = "") -> Array:
            return frame.layout.block(fields, frame.order, code).view(rows, frame.count)

        points = np.array(column(["position.x", "position.y", "position.z"]).T, float, order="C")
        if radar.latch and radar.latch.latched and "position_z" not in radar.latch.latched.fields:
            points[:, 2] = radar.settings.default_position_z
        velocities = column("velocity.x") + 1j * column("velocity.y")
        ids = column("uuid.uuid.0", "V16") if radar.reads_tracks else column("object_id")
        header = frame.stamp, self.replay.time, frame.frame_id
        return DriverFrame(radar, self.poses, *header, points, velocities, ids.copy(), fate)

    def _note_sent(self, sender: str, kind: str, data: bytes) -> None:
        self._sent[sender][kind] = read_objects(kind, data)

    def _note_tick(self, fates: Fates) -> None:
        sent = self._sent.pop(_MERGER, {})
        each = {of: outcomes.in_merged_output(fates, of, sent.get(of)) for of in self._merged_kinds}
        tick = Tick(self.replay.time, each)
        if sent:
            self.ticks.append(tick)
        for batch in fates.batches:
            radar, columns = batch.radar, batch.columns
            key = radar, batch.stamp, columns.stop - columns.start
            waiting = self._since_last_tick[key]  # A driver may send several with one stamp.
            frame = waiting.pop(0) if batch.is_new and waiting else self._held.get(radar)
            if frame and (radar, frame.stamp, len(frame.points)) == key:
                frame.ticks.append((tick, columns))
                if batch.is_new and REPEATED not in fates.tracks[columns]:
                    self._held[radar] = frame
        self._since_last_tick.clear()

"""The drivers' recent frames, each with what this node did with it.

The positions come from the drivers' bytes, so that the frames that the node drops are known too.
"""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

import numpy as np

from fleet_adapter.merging import Merger
from fleet_adapter.merging.fates import Fates
from fleet_adapter.offline.replay import Replay
from fleet_adapter.offline.tracing.poses import Poses
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.wire.cdr import DecodeError
from fleet_adapter.wire.frame import Frame
from fleet_adapter.wire.messages import RADAR_OBJECT, RADAR_TRACK
from fleet_adapter.wire.object_list import ObjectList, read_objects
from fleet_adapter.wire.table import Array, layout

_START = 3 * 10**9  # ns. A recorder may take so long to find all topics.
_TAKEN_UP = 15 * 10**7  # ns, within which the old chain goes over to a new frame.
_ARRIVED = attrgetter("arrived")


class Messages:
    """What this node sent for one frame or at one tick, by kind. Each is read on first use."""

    def __init__(self, sent: dict[str, bytes]) -> None:
        self._sent = sent
        self._read: dict[str, ObjectList] = {}

    def get(self, kind: str) -> ObjectList | None:
        if kind in self._sent:
            self._read[kind] = read_objects(kind, self._sent.pop(kind))
        return self._read.get(kind)


@dataclass(eq=False, slots=True)
class Tick:
    time: int  # ns, by record time
    fates: Fates
    messages: Messages


@dataclass(eq=False, slots=True)
class DriverFrame:
    radar: Pipeline
    stamp: int  # ns
    arrived: int  # ns, by record time
    frame_id: str
    points: Array  # Rows of x, y and z, in that frame.
    velocities: Array  # As the driver sent them, as x + iy.
    ids: Array
    messages: Messages  # The radar's own outputs.
    dropped: str  # Why the node did not read it, if so.
    ticks: list[tuple[Tick, slice]] = field(default_factory=list)  # And where its objects are.
    places: dict[str, Array | None] = field(default_factory=dict)  # By frame id.
    shown_on: set[str] = field(default_factory=set)  # The old topics that have had it.

    def place(self, poses: Poses, frame_id: str) -> Array | None:
        """Give the positions as x + iy in a frame, or None if there is no transform to it."""
        if frame_id not in self.places:
            self.places[frame_id] = poses.place(self.points, self.frame_id, frame_id, self.stamp)
        return self.places[frame_id]

    def place_at(self, poses: Poses, stamp: int) -> Array | None:
        """Give the positions in the vehicle's frame, moved to a stamp as this node moves them."""
        if (place := self.place(poses, poses.ego.frame)) is None:
            return None
        velocities = self.velocities * poses.turn(self.frame_id, poses.ego.frame, self.stamp)
        is_relative = self.radar.reads_tracks and self.radar.settings.velocities == "relative"
        if is_relative and (own := poses.ego.motion.at(self.stamp)):
            velocities += complex(own.x, own.y) + 1j * own.yaw_rate * place
        return poses.carried(place, velocities, self.stamp, stamp)


class FrameHistory:
    def __init__(self, replay: Replay, kinds: set[str]) -> None:
        """Only the outputs of these kinds are kept."""
        manager, self._replay = replay.manager, replay
        self.frames: dict[str, list[DriverFrame]] = {name: [] for name in manager.pipelines}
        self.beginnings: dict[str, tuple[int, int]] = {}  # Each first frame's stamp and arrival.
        self.joined_late = False  # The old chain has shown frames from before those.
        self.ticks: list[Tick] = []
        self._sent: dict[object, dict[str, bytes]] = defaultdict(dict)  # By sender and kind.
        self._unmerged: dict[tuple[str, int], list[DriverFrame]] = defaultdict(list)
        self._merged: dict[tuple[str, int], DriverFrame] = {}
        self._drops = {
            name: dict.fromkeys(of.counters.drops, 0) for name, of in manager.pipelines.items()
        }
        senders: list[Pipeline | Merger] = [*manager.pipelines.values()]
        if manager.merger:
            senders.append(manager.merger)
            manager.merger.observers.append(self._note_tick)
        for sender in senders:
            for output in sender.outputs:
                kind = output.role.removeprefix("merged_")
                output.wanted = kind in kinds
                output.send = partial(self._note_sent, sender, kind)

    def add(self, radar: Pipeline, data: bytes) -> None:
        """Take a driver's message, just after the node has received it."""
        drops = {cause: event.count for cause, event in radar.counters.drops.items()}
        before, self._drops[radar.name] = self._drops[radar.name], drops
        dropped = next((cause for cause in drops if drops[cause] > before[cause]), "")
        messages = Messages(self._sent.pop(radar, {}))
        try:
            frame = Frame(data, layout(RADAR_TRACK if radar.reads_tracks else RADAR_OBJECT, 0))
        except DecodeError:
            return
        rows = memoryview(bytearray(max(frame.count, 1) * frame.layout.size))
        frame.unpack_into(rows)

        def column(fields: object, code: str = "") -> Array:
            return frame.layout.block(fields, frame.order, code).view(rows, frame.count)

        points = np.array(column(["position.x", "position.y", "position.z"]).T, float, order="C")
        if radar.latch and radar.latch.latched and "position_z" not in radar.latch.latched.fields:
            points[:, 2] = radar.settings.default_position_z
        ids = column("uuid.uuid.0", "V16") if radar.reads_tracks else column("object_id")
        entry = DriverFrame(
            radar=radar,
            stamp=frame.stamp,
            arrived=self._replay.time,
            frame_id=frame.frame_id,
            points=points,
            velocities=column("velocity.x") + 1j * column("velocity.y"),
            ids=ids,
            messages=messages,
            dropped=dropped,
        )
        self.frames[radar.name].append(entry)
        self.beginnings.setdefault(radar.name, (frame.stamp, entry.arrived))
        if not dropped:
            self._unmerged[radar.name, frame.stamp].append(entry)

    def index_at(self, radar: str, time: int) -> int:
        """Count the radar's frames in memory that had arrived at a record time."""
        return bisect(self.frames[radar], time, key=_ARRIVED)

    def is_beginning(self, radar: str, stamp: int, time: int) -> bool:
        """Say whether a message at the bag's start may hold a frame before a radar's first."""
        recording, topic = (
            self._replay.recording,
            self._replay.manager.pipelines[radar].frames.topic,
        )
        if time - recording.start > _START:
            return False
        if radar not in self.beginnings:
            return any(channel.topic == topic for channel in +recording.counts)
        first_stamp, arrived = self.beginnings[radar]
        return stamp < first_stamp or time < arrived + _TAKEN_UP

    def forget_before(self, time: int) -> None:
        """Keep each radar's last frames before that time, since the old chain repeats them."""
        for radar, frames in self.frames.items():
            gone = max(self.index_at(radar, time) - 5, 0)
            for frame in frames[:gone]:
                self._unmerged.pop((radar, frame.stamp), None)
                if self._merged.get((radar, frame.stamp)) is frame:
                    del self._merged[radar, frame.stamp]
            del frames[:gone]
        del self.ticks[: max(bisect(self.ticks, time, key=attrgetter("time")) - 1, 0)]

    def _note_sent(self, sender: object, kind: str, data: bytes) -> None:
        self._sent[sender][kind] = data

    def _note_tick(self, fates: Fates) -> None:
        sent = self._sent.pop(self._replay.manager.merger, {})
        tick = Tick(self._replay.time, fates, Messages(sent))
        if sent:
            self.ticks.append(tick)
        for batch in fates.batches:
            key, count = (batch.radar, batch.stamp), batch.columns.stop - batch.columns.start
            frame = self._merged.get(key)
            if batch.is_new:  # Several frames may have one stamp.
                waiting = self._unmerged.get(key, [])
                if frame := next((of for of in waiting if len(of.points) == count), None):
                    waiting.remove(frame)
                    if key not in self._merged or (fates.source[batch.columns] >= 0).any():
                        self._merged[key] = frame
            if frame and len(frame.points) == count:
                frame.ticks.append((tick, batch.columns))

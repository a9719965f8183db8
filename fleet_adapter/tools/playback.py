"""Run a recording through the node to look at its frames, and write nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from fleet_adapter.config import Merge, Vehicle
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.objects import Objects, Reading
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.messages import RADAR_OBJECTS, RADAR_TRACKS, TRACKED_OBJECTS
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.replay import Replay


class Playback:
    """Replays a recording for a vehicle or, without one, for the vehicle that `init` drafts.

    It always merges, so that radars can be compared. If the user's vehicle file has `merge`, that
    applies. Otherwise it merges `rate` times a second.
    """

    def __init__(self, recording: Recording, vehicle: Vehicle | None, rate: float) -> None:
        self.assumed: list[str] = []  # The radars whose velocities are only assumed absolute.
        types = {channel.type for channel in recording.counts}
        if TRACKED_OBJECTS in types and types.isdisjoint((RADAR_OBJECTS, RADAR_TRACKS)):
            raise BagError(
                f"{recording.path} has converted objects, but no radar's own frames. "
                "Give the recording that it was converted from."
            )
        if vehicle is None:
            found = draft(recording)
            vehicle = found.vehicle(assume="absolute")  # Absolute ones need no odometry.
            if vehicle.merge:
                topics: Any = dict(vehicle.merge.topics)  # A section is built from plain mappings.
                vehicle = replace(vehicle, merge=Merge(topics=topics, rate=rate))
            self.assumed = found.undecided
        self.merges = vehicle.merge is not None  # Whether the vehicle itself does.
        self.replay = Replay(recording, replace(vehicle, merge=vehicle.merge or Merge(rate=rate)))
        self.manager = self.replay.manager
        for output in self.manager.outputs:
            output.wanted = False

    @property
    def now(self) -> float:
        """Seconds from the start of the bag."""
        return (self.replay.time - self.replay.recording.start) / 1e9

    def frames(
        self, also: Iterable[Input] = ()
    ) -> Iterator[tuple[Pipeline, bytes, Reading | None]]:
        """Yield each radar frame, with its objects unless the node dropped it. See `Replay.run`."""
        radars = {pipeline.frames: pipeline for pipeline in self.manager.pipelines.values()}
        latest: dict[Pipeline, Reading | None] = dict.fromkeys(radars.values())
        for pipeline in latest:
            pipeline.keeps_latest = True
        for port, data in self.replay.run(also):
            if radar := radars.get(port):
                yield radar, data, None if radar.latest is latest[radar] else radar.latest
                latest[radar] = radar.latest


def placed(reading: Reading, ego: Ego) -> Objects:
    """Give a frame's objects in the vehicle's frame, or raise Unknown."""
    if reading.frame_id == ego.frame:
        return reading.objects
    values = reading.objects.values.copy()
    ego.mount(reading.frame_id).move_vectors(values)
    return Objects(values, reading.objects.uuids)

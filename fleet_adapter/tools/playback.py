"""Run a recording through the node to look at its frames, and write nothing."""

from dataclasses import replace
from typing import Any

from fleet_adapter.config import Merge, Vehicle
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.topics import has_frames, object_topics
from fleet_adapter.tools.replay import Replay


class Playback:
    """Replays a recording for a vehicle or, without one, for the vehicle that `init` drafts.

    It always merges, so that radars can be compared. If the user's vehicle file has `merge`, that
    applies. Otherwise it merges `rate` times a second.
    """

    def __init__(self, recording: Recording, vehicle: Vehicle | None, rate: float) -> None:
        self.assumed: list[str] = []  # The radars whose velocities are only assumed absolute.
        self.relays: dict[str, str] = {}  # The topics that only repeat a radar's, with that one.
        if vehicle is None:
            found = draft(recording)
            vehicle = found.vehicle(assume="absolute")  # Absolute ones need no odometry.
            if vehicle.merge:
                topics: Any = dict(vehicle.merge.topics)  # A section is built from plain mappings.
                vehicle = replace(vehicle, merge=Merge(topics=topics, rate=rate))
            self.assumed, self.relays = found.undecided, found.relays
        elif object_topics(recording, vehicle) and not has_frames(recording, vehicle):
            raise BagError(
                f"{recording.path} has converted objects, but no radar's own frames. "
                "Give the recording that it was converted from."
            )
        self.merges = vehicle.merge is not None  # Whether the vehicle itself does.
        self.replay = Replay(recording, replace(vehicle, merge=vehicle.merge or Merge(rate=rate)))
        self.manager, self.ledger = self.replay.manager, Ledger(self.replay)

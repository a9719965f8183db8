"""What all input types share: from a driver's values to corrected objects around the vehicle."""

import math
from abc import ABC, abstractmethod

import numpy as np

from fleet_adapter.config import DEFAULTED, Settings
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.ego.radar_mount import RadarMount
from fleet_adapter.node.inputs.frame_stage import FrameStage, constants
from fleet_adapter.node.inputs.latch import Latch
from fleet_adapter.node.inputs.track_ids import salt
from fleet_adapter.node.objects import VELOCITY, RadarFrame, Y
from fleet_adapter.node.staging import Workspace


class Reader(ABC):
    """Reads one radar's frames. An input type writes `load`, and gets a line in INPUT_TYPES."""

    role: str  # Its key in ROLES, which has the message type and the QoS.
    latch: Latch | None = None  # Only RadarObjects come with a RadarInfo.
    # Whether the message has a bare velocity, so that `velocities` and `max_lateral_speed` apply,
    # and no heading.
    asks_velocities = False

    def __init__(self, name: str, settings: Settings, ego: Ego, space: Workspace) -> None:
        self.mount = RadarMount(name, ego)
        self._ego, self._space, self._salt = ego, space, salt(settings.topics.objects)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Use these settings from the next frame on."""
        self.settings, self._constants = settings, constants(settings).tobytes()
        self.mount.configure(settings.correction)
        self.delay = round(settings.correction.delay * 1e9)  # ns
        self.is_relative = self.asks_velocities and settings.velocities == "relative"

    @property
    def needs_transforms(self) -> bool:
        """Whether its frames cannot be read without /tf_static. A live correction changes that."""
        return True

    @property
    def unused_defaults(self) -> list[str]:
        """The fields whose `default_*` setting is known to have no effect on this radar."""
        return [name for name in DEFAULTED if not name.startswith("size")]

    def decode(self, data: bytes, as_sent: bool = False) -> RadarFrame:
        """Return a frame's corrected objects, or raise DecodeError, NoRadarInfo or Unknown.

        `as_sent` gives the driver's own positions and velocities, in its frame, so it needs no
        RadarInfo, transform or odometry. Headings that follow from the velocity are not filled in.
        """
        stage = self.load(data) if as_sent else self.read(data)
        return RadarFrame(stage.stamp, stage.frame_id, stage.objects())

    @abstractmethod
    def load(self, data: bytes) -> FrameStage:
        """Fill a stage, with its stamp and frame id, as the driver says, or raise DecodeError."""

    def read(self, data: bytes) -> FrameStage:
        """Load a frame, and take its objects to the vehicle's frame with velocities over ground.

        The next frame of any radar overwrites the stage.
        """
        stage = self.load(data)
        values, self.mount.named_frame = stage.values, stage.frame_id
        transform = self.mount.into_vehicle_frame(stage.frame_id)
        if self.is_relative:
            stage.set_twist(self._ego.twist(stage.stamp - self.delay))
        if self.asks_velocities:
            stage.passed = None
            if (limit := self.settings.max_lateral_speed) < math.inf:
                slow = abs(values[Y + VELOCITY, : stage.count]) < limit
                stage.passed = None if slow.all() else np.flatnonzero(slow)
            transform.move_vectors(values)
        else:
            transform.move(values)
        stage.in_vehicle_frame.run()
        stage.frame_id = self._ego.frame
        return stage

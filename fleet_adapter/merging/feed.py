"""A radar's newest frame, as it waits for the next merged message."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.ego import Ego, Unknown
from fleet_adapter.inputs.track_ids import variant
from fleet_adapter.objects import SIZES, UUID, VELOCITY, Objects, Reading, X, Y
from fleet_adapter.timing.arrivals import Arrivals
from fleet_adapter.wire.messages import ORIENTATION_UNAVAILABLE

_FARTHEST = 1e6  # m and m/s


class Feed(Arrivals):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.mount_frame = ""  # Where the radar sits, which is not always its objects' frame.
        self.default_size = [0.0] * 3
        self.objects = Objects.none()
        self.position = 0j  # Of the mount.
        self._waiting: tuple[str, bool] | None = None

    @property
    def count(self) -> int:
        return len(self.objects.uuids)

    def offer(self, reading: Reading, sound: bool, time: float, now: float) -> None:
        """Take a frame, unless it is no newer. `sound` says that it has passed all checks."""
        if self.accept(reading.stamp, time, now):
            self.objects = reading.objects
            self._waiting = reading.frame_id, sound

    def prepare(self, ego: Ego, now: float) -> bool:
        """Bring a new frame into the vehicle's frame, and say whether that could be done."""
        if self._waiting:
            frame_id, sound = self._waiting
            try:
                mount = None if frame_id == ego.frame else ego.mount(frame_id)
            except Unknown as unknown:
                self.left_out.record(now, str(unknown))
                return False
            if not sound:
                self.objects = _mended(self.objects, self.default_size)
            if mount:
                self.objects = Objects(self.objects.values.copy(), self.objects.uuids)
                mount.move(self.objects.values)
            seat = mount or ego.mounts.between(self.mount_frame, ego.frame)
            self.position = seat.position if seat else 0j
            self._waiting = None
        return True

    def keep_nearest(self, count: int) -> None:
        ranges = abs(self.objects.plane(row.POSITION))
        self.objects = self.objects.select(np.sort(ranges.argsort()[:count]))


def _mended(objects: Objects, default_size: list[float]) -> Objects:
    """Leave out what has no place or no velocity. Of the rest, forget what is not finite."""
    motion = objects.values[[X, Y, X + VELOCITY, Y + VELOCITY]]
    values, uuids = objects.select(np.flatnonzero((abs(motion) < _FARTHEST).all(axis=0)))
    broken = ~np.isfinite(values)
    values[broken] = 0.0
    values[SIZES] += broken[SIZES] * np.array(default_size)[:, np.newaxis]
    has_variances = values[row.HAS_VARIANCES : row.TRACK_HEADING]
    has_variances *= ~(broken[row.XX : row.YY] | broken[row.YY : row.XY])
    values[row.XY : row.YAW_VARIANCE] *= has_variances
    for heading in row.TRACK_HEADING, row.DETECTION_HEADING:
        values[heading, broken[row.YAW]] = ORIENTATION_UNAVAILABLE

    repeats: dict[bytes, int] = {}
    keys = []
    for key in uuids.tolist():
        repeats[key] = repeats.get(key, -1) + 1
        keys.append(variant(key, -repeats[key]))  # Downward, since new objects count upward.
    return Objects(values, np.frombuffer(b"".join(keys), UUID))

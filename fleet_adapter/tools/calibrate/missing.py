"""Say why a drive gives no yaw for a radar."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from fleet_adapter.node.ego.motion import REACH
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.objects import VELOCITY
from fleet_adapter.node.pipeline import Arrival, Pipeline
from fleet_adapter.node.watching.field_of_view import STANDING
from fleet_adapter.node.watching.fit import BLOCKS
from fleet_adapter.node.watching.standing import STRIDE
from fleet_adapter.node.watching.watch import IN_STEP
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import stamp_of

_LOOKS = 1.5 * BLOCKS  # At least, since a fit needs standing objects in each of its blocks.


class Missing(NamedTuple):
    reason: str  # A few words.
    detail: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


class Obstacles:
    """Counts each radar's frames by what kept them from being used."""

    def __init__(self, manager: Manager) -> None:
        self._ego, self._odometry = manager.ego, manager.watch.odometry
        self._frames: dict[str, Counter[str]] = {name: Counter() for name in manager.pipelines}
        self._lags: dict[str, float] = {}  # s, of the last frame with a bad clock
        for name, radar in manager.pipelines.items():
            radar.observers.append(partial(self._count, name))

    def missing(self, radar: Pipeline, looks: int) -> Missing:
        ego, frames, driven = self._ego, self._frames[radar.name], self._odometry.driven
        frame, mount = radar.mount.frame, radar.mount.declared()
        commonest = max(frames, key=frames.__getitem__, default="")
        if not radar.timing.frames and (mount or not frame):
            return Missing("no usable frames")
        if not mount:
            lack = f"no transform from {frame} to {ego.frame}" if frame else "no frame of its name"
            return Missing("no mount", f"{ego.tf_static.topic} has {lack}")
        if commonest == "no odometry":
            when = " for most frames" if ego.motion.stamps else ""
            return Missing(commonest, f"{ego.odometry.topic} has none{when}")
        if commonest == "bad clock":
            lag = self._lags[radar.name]
            side = "behind" if lag > 0 else "ahead of"
            return Missing(commonest, f"its stamps are {abs(lag):.1f} s {side} the odometry's")
        # The odometry is not usable before its first step either, which is much of a short bag.
        if self._odometry.finding or (commonest == "wrong odometry" and driven > _LOOKS * STRIDE):
            return Missing("wrong odometry", "its pose and twist do not fit one vehicle's drive")
        twist = ego.motion.at(ego.motion.stamps[-1]) if ego.motion.stamps else None
        if twist and not (driven or twist.x) and _streams_past(radar):
            return Missing("no motion", f"{ego.odometry.topic} stands still, but the objects move")
        if looks < _LOOKS:
            return Missing(
                "too little driving", f"{driven:.0f} m by the odometry; drive for some minutes"
            )
        return Missing("too few standing objects", "drive for longer, past posts or parked cars")

    def _count(self, name: str, arrival: Arrival) -> None:
        try:
            stamp, last = stamp_of(arrival.data), self._ego.last_odometry
        except DecodeError:
            return
        if not last or arrival.now - last[1] > 2 * REACH / 1e9:
            obstacle = "no odometry"
        elif abs(lag := last[0] - stamp) >= IN_STEP:
            obstacle, self._lags[name] = "bad clock", lag / 1e9
        else:
            obstacle = "" if self._odometry.is_usable else "wrong odometry"
        self._frames[name][obstacle] += 1


def _streams_past(radar: Pipeline) -> bool:
    """Say whether most objects of its last frame move, as they seem to from a moving vehicle."""
    speeds = abs(radar.latest.objects.plane(VELOCITY)).tolist() if radar.latest else []
    return sum(speed > STANDING for speed in speeds) > len(speeds) / 2 + 2

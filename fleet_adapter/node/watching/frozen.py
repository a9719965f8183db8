"""Notice a radar that repeats one list of objects with fresh stamps."""

from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.watching.sample import Sample

FROZEN = "objects are frozen"

_LEAST_TRAVEL = 1.0  # m
_MANY = 5  # This many objects never all keep pace with the vehicle to the last digit.


class FrozenCheck:
    def __init__(self) -> None:
        self.finding: Finding | None = None
        self._first: Sample | None = None  # The first sample that had the current list.

    def add(self, sample: Sample) -> None:
        first, count = self._first, len(sample.ids)
        # Evenly spaced posts can be in the same places a second later, but with other ids.
        same_ids = first and count and first.ids == sample.ids
        if not (first and same_ids and first.beams.tobytes() == sample.beams.tobytes()):
            self.finding, self._first = None, sample
            return
        travel, seconds = abs(sample.place - first.place), (sample.stamp - first.stamp) / 1e9
        if self.finding or (
            travel >= _LEAST_TRAVEL
            and not sample.odometry_is_suspect
            and (count >= _MANY or _range_rate(sample) * seconds >= _LEAST_TRAVEL)
        ):
            self.finding = Finding(
                FROZEN,
                f": its list of {count} has not changed in {seconds:.0f} s, while the vehicle "
                f"moved {travel:.0f} m. Restart the driver, and then the radar",
            )


def _range_rate(sample: Sample) -> float:
    """Give the highest speed at which an object claims to approach or leave the radar."""
    beams, relative = sample.beams, sample.velocities - sample.own_velocity
    return float((abs((relative * beams.conj()).real) / (abs(beams) + 1e-9)).max())

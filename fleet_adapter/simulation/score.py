"""Judge a merged output against the truth of its drive, without knowing how it was merged.

An output object is traced to the measurement that it was copied from by its z, which differs in
every measurement and which merging does not change on a flat road. It then stands for the true
object behind that measurement, wherever it has been moved and whatever its UUID, class or size.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import POSE, TRACKED_OBJECT
from fleet_adapter.node.wire.table import layout
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.encoding import Table
from fleet_adapter.simulation.radar import SimulatedFrame
from fleet_adapter.simulation.sensor import GHOST, Z_STEP

_STEADY = 500_000_000  # ns for which a radar must have reported an object in every frame
_SILENT = 150_000_000  # ns without a frame after which a radar reports nothing steadily
_MEMORY = 2 * 10**9  # ns for which a measurement can be traced

Entry = tuple[bytes, complex, float]  # An output object's UUID, x + iy, and z.


class Score(NamedTuple):
    """Ghosts count only where they share a UUID: no merger can tell them from real objects."""

    # The share of output objects that stand for the same true object as another one in their
    # message (of two, one is surplus), or for nothing that a radar measured in the last 2 s.
    surplus: float
    # Of the true objects that some radar has reported under one id in every frame of the half
    # second up to a message's stamp, the share for which nothing in the message stands. So of two
    # neighbours that were joined, one is missing.
    missing: float
    position_rms: float  # m, from where the true object is at the message's stamp
    radars_rms: float  # m, the same for all that the radars reported, at their own stamps
    uuids_per_object: float  # Different UUIDs under which a true object ever appeared.
    passed_uuids: float  # Further objects or ghosts that a UUID ever stood for, per true object.


def score(messages: Iterable[bytes], drive: Drive) -> Score:
    """Score TrackedObjects messages in the vehicle's frame, whose stamps do not go back."""
    return score_lists(map(_read, messages), drive)


def _read(message: bytes) -> tuple[int, list[Entry]]:
    tracks = Table.of(frame := Frame(message, layout(TRACKED_OBJECT, 0), limit=2**32))
    uuids, position = tracks.column("object_id.uuid.0", "V16"), f"{POSE}.pose.position"
    columns = uuids, tracks.xy(position), tracks[f"{position}.z"]
    return frame.stamp, list(zip(*(column.tolist() for column in columns), strict=True))


def _z_step(z: float) -> int:
    """Round a z to whole steps, which forgives the arithmetic of a transform."""
    return round(z / Z_STEP)


class _Measurements:
    """Follows what the radars report, to say where an output object came from."""

    def __init__(self, drive: Drive) -> None:
        self._frames = drive.frames()
        self._next = next(self._frames, None)
        self._recent: deque[tuple[int, list[int]]] = deque()  # Each frame's time and z steps.
        # By radar: since when each id has been in every frame.
        self._since: dict[str, dict[int, int]] = {}
        # By radar: the time of its last frame, and the true objects that it reports steadily.
        self._steady: dict[str, tuple[int, set[int]]] = {}
        # By a measurement's z step: the true object's number, or a ghost's radar and id.
        self.sources: dict[int, int | tuple[str, int]] = {}
        self.squared_error, self.reports = 0.0, 0

    def advance(self, stamp: int) -> set[int]:
        """Take in the frames up to a stamp, and give the objects that are reported steadily."""
        # A stamp that has been through a float may be a little early.
        while self._next and self._next.measured <= stamp + 1000:
            self._take(self._next)
            self._next = next(self._frames, None)
        while self._recent and self._recent[0][0] < stamp - _MEMORY:
            for z_step in self._recent.popleft()[1]:
                self.sources.pop(z_step, None)
        return set().union(*(each for at, each in self._steady.values() if stamp - at < _SILENT))

    def _take(self, frame: SimulatedFrame) -> None:
        radar, now = frame.radar, frame.measured
        tracks = list(zip(frame.objects.id.tolist(), frame.truth.tolist(), strict=True))
        z_steps = [*map(_z_step, frame.objects.z.tolist())]
        sources = [(radar, track) if truth == GHOST else truth for track, truth in tracks]
        self.sources.update(zip(z_steps, sources, strict=True))
        self._recent.append((now, z_steps))

        unbroken = radar in self._steady and now - self._steady[radar][0] < _SILENT
        before = self._since[radar] if unbroken else {}
        since = self._since[radar] = {track: before.get(track, now) for track, _ in tracks}
        steady = {truth for track, truth in tracks if now - since[track] >= _STEADY}
        self._steady[radar] = now, steady - {GHOST}

        errors = frame.error[frame.truth != GHOST]
        self.squared_error += np.vdot(errors, errors).real
        self.reports += len(errors)


def score_lists(lists: Iterable[tuple[int, Sequence[Entry]]], drive: Drive) -> Score:
    """Score lists of objects, each with its stamp."""
    measurements = _Measurements(drive)
    pairs: set[tuple[bytes, int | tuple[str, int]]] = set()
    placed = untraced = doubles = expected = missing = 0
    squared_error = 0.0
    for stamp, entries in lists:
        steady, trace = measurements.advance(stamp), measurements.sources.get
        numbers, positions = [], []
        for uuid, position, z in entries:
            if (source := trace(_z_step(z))) is None:
                untraced += 1
                continue
            pairs.add((uuid, source))
            if isinstance(source, int):
                numbers.append(source)
                positions.append(position)
        placed += len(numbers)
        doubles += len(numbers) - len(set(numbers))
        expected += len(steady)
        missing += len(steady.difference(numbers))
        errors = positions - drive.truth(stamp, np.array(numbers, np.int64)).position
        squared_error += np.vdot(errors, errors).real

    real = [source for _, source in pairs if isinstance(source, int)]
    return Score(
        surplus=ratio(doubles + untraced, placed + untraced),
        missing=ratio(missing, expected),
        position_rms=math.sqrt(ratio(squared_error, placed)),
        radars_rms=math.sqrt(ratio(measurements.squared_error, measurements.reports)),
        uuids_per_object=ratio(len(real), len(set(real))),
        passed_uuids=ratio(len(pairs) - len({uuid for uuid, _ in pairs}), len(set(real))),
    )


def ratio(part: float, whole: int) -> float:
    """Divide, but give NaN for nothing, so that an empty output never looks perfect."""
    return part / whole if whole else math.nan

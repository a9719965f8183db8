"""Tell from a recording whether a driver's velocities are relative or absolute.

A velocity predicts where its object is half a second later. Read as relative and as absolute, it
gives two places that differ by the vehicle's own travel, and the later frame shows which is right.
Track ids help but are not needed. Unlike a count of the objects that seem to stand still, this is
not misled by traffic that drives at the vehicle's speed.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.ego import Ego, Unknown
from fleet_adapter.node.inputs import INPUT_TYPES, Reader
from fleet_adapter.node.objects import POSITION, VELOCITY
from fleet_adapter.node.watching.odometry import OdometryCheck
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.messages import ODOMETRY
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.sample import Sources, readers_of

_STEP = 5 * 10**8  # ns between the frames that are compared.
_SLOWEST = 2.0  # m/s. Below it, the predictions are as close as a radar's noise.
_WIDEST_GATE = 2.0  # m. A prediction has come true if an object is this close to it.
_FEWEST_VOTES, _ENOUGH_VOTES, _MAJORITY = 20, 100, 0.75
_FEWEST_STEPS, _MOST_STEPS = 4, 600
_TOO_LITTLE = "it is too short or has too few objects"


class VelocityVerdict(NamedTuple):
    velocities: str  # "relative", "absolute", or empty if the bag cannot tell.
    evidence: str


class _Snapshot(NamedTuple):
    """Vectors are x + iy in the vehicle's frame."""

    stamp: int
    positions: Array
    velocities: Array  # As the driver gives them.
    own: Array  # The velocity over ground of the vehicle's frame, at each position.
    uuids: Array


class _Tally:
    """Counts, for one radar, how often only one of the two predictions came true."""

    def __init__(self, reader: Reader, ego: Ego) -> None:
        self._reader, self._ego = reader, ego
        self._before: _Snapshot | None = None
        self._due = self._steps = 0
        self._votes = Counter(relative=0, absolute=0)
        self._skipped = Counter({_TOO_LITTLE: 0})  # Why frames gave no vote.

    def see(self, time: int, data: bytes) -> None:
        if time < self._due:
            return
        self._due = time + _STEP
        before, self._before = self._before, None
        try:
            stamp, _, objects = self._reader.decode(data)
            twist = self._ego.twist(stamp)
        except (DecodeError, Unknown) as error:
            if len(self._skipped) < 100 or str(error) in self._skipped:
                self._skipped[str(error)] += 1
            return
        if abs(travel := complex(twist.x, twist.y)) < _SLOWEST:
            self._skipped[f"the vehicle is slower than {_SLOWEST:g} m/s"] += 1
            return
        at, velocities = objects.plane(POSITION), objects.plane(VELOCITY)
        self._before = after = _Snapshot(
            stamp, at, velocities, travel + 1j * twist.yaw_rate * at, objects.uuids.copy()
        )
        if before and len(at) and _STEP / 2 < stamp - before.stamp < 3 * _STEP:
            self._vote(before, after)
        else:
            self._skipped[_TOO_LITTLE] += 1

    def _vote(self, before: _Snapshot, after: _Snapshot) -> None:
        seconds = (after.stamp - before.stamp) / 1e9
        gate = np.minimum(abs(before.own) * seconds / 2, _WIDEST_GATE)[:, np.newaxis]

        def fits(drift: Array) -> Array:
            """Say for each pair of an earlier and a later object whether they match."""
            predicted = before.positions + drift * seconds
            return np.asarray(abs(predicted[:, np.newaxis] - after.positions) < gate)

        pairs = fits(before.velocities), fits(before.velocities - before.own)
        # In clutter a wrong prediction often hits another object, so use the ids where they last.
        same_id = before.uuids[:, np.newaxis] == after.uuids
        either = pairs[0] | pairs[1]
        ids_last = (either & same_id).any(axis=1).sum() > either.any(axis=1).sum() / 2
        relative, absolute = ((fit & same_id if ids_last else fit).any(axis=1) for fit in pairs)
        self._votes["relative"] += int((relative & ~absolute).sum())
        self._votes["absolute"] += int((absolute & ~relative).sum())
        self._steps += 1

    def is_done(self) -> bool:
        sure = self._votes.total() >= _ENOUGH_VOTES and self.verdict().velocities
        return bool(sure) or self._steps >= _MOST_STEPS

    def verdict(self) -> VelocityVerdict:
        if not self._steps:
            [(cause, _)] = self._skipped.most_common(1)
            return VelocityVerdict("", cause)
        (best, votes), (other, against) = self._votes.most_common()
        clear = votes >= max(_FEWEST_VOTES, _MAJORITY * (votes + against))
        return VelocityVerdict(
            best if clear and self._steps >= _FEWEST_STEPS else "",
            f"while driving, the next position fitted only {best} velocities in {votes} cases, "
            f"and only {other} ones in {against}",
        )


def judge_velocities(
    recording: Recording, sources: Sources, ego: Ego
) -> dict[str, VelocityVerdict]:
    """Judge each topic whose type leaves it open, and read no further than that takes."""
    sources = {t: of for t, of in sources.items() if INPUT_TYPES[of["input"]].asks_velocities}
    odometry = Channel(ego.odometry.topic, ODOMETRY)
    if not recording.counts[odometry]:
        return dict.fromkeys(sources, VelocityVerdict("", "it has no odometry"))
    tallies = {channel: _Tally(reader, ego) for channel, reader in readers_of(sources, ego).items()}
    left = +Counter({channel: recording.counts[channel] for channel in tallies})  # Frames to come.
    messages, check, fault = recording.read({odometry, *left}), OdometryCheck(ego), None
    with np.errstate(all="ignore"):
        while left and (message := next(messages, None)):
            channel, time, data = message
            if channel == odometry:
                ego.odometry.receive(data, 0.0)
                check.update()
                fault = fault or check.finding
            elif channel in left:
                tallies[channel].see(time, data)
                left[channel] -= 1
                if not left[channel] or tallies[channel].is_done():
                    del left[channel]
    verdicts = {channel.topic: tally.verdict() for channel, tally in tallies.items()}
    undecided = [topic for topic, verdict in verdicts.items() if fault and not verdict.velocities]
    return verdicts | dict.fromkeys(undecided, VelocityVerdict("", str(fault)))

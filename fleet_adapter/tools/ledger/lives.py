"""Follow each radar's tracks from their first frame to their last."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Generic, TypeVar

from fleet_adapter.node.objects import POSITION, Objects

# Radars reuse their ids. An id is a new track's if frames have lacked it for this long, or if it
# has moved further than a jump and the highest speed allow.
LONGEST_ABSENCE = 0.3  # s
_LONGEST_JUMP, _HIGHEST_SPEED = 6.0, 100.0  # m, m/s


@dataclass(eq=False, slots=True)
class Life:
    radar: str
    uuid: bytes
    first: float  # s from the start of the bag.
    last: float
    position: complex  # The last.
    has_ended: bool = False  # Its radar went on without it.


_Kind = TypeVar("_Kind", bound=Life)


class Lives(Generic[_Kind]):
    """Holds only the tracks that are alive."""

    def __init__(self, kind: type[_Kind]) -> None:
        self._kind = kind
        self._alive: dict[str, dict[bytes, _Kind]] = defaultdict(dict)

    def follow(self, radar: str, now: float, frame: Objects) -> list[_Kind]:
        """Give the track of each report of a frame."""
        before, lives = self._alive[radar], []
        alive = self._alive[radar] = {}
        positions = frame.plane(POSITION).tolist()
        for uuid, position in zip(frame.uuids.tolist(), positions, strict=True):
            life = before.pop(uuid, None)
            reach = _LONGEST_JUMP + _HIGHEST_SPEED * (now - life.last) if life else 0
            if not life or abs(position - life.position) > reach:
                life = self._kind(radar, uuid, now, now, position)
            life.last, life.position = now, position
            alive.setdefault(uuid, life)
            lives.append(life)
        for uuid, life in before.items():
            life.has_ended = now - life.last >= LONGEST_ABSENCE
            if not life.has_ended:
                alive[uuid] = life
        return lives

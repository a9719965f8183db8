"""What is on and beside the road in each scene. The vehicle drives in the first lane."""

import math
from enum import Enum
from typing import NamedTuple

from fleet_adapter.simulation.faults import Situation


class Kind(NamedTuple):
    """A kind of object."""

    label: str
    length: float  # m
    width: float
    visibility: float  # How far a radar sees it, relative to a car.


CAR = Kind("CAR", 4.5, 1.8, 1.0)
TRUCK = Kind("TRUCK", 12.0, 2.5, 1.2)
BICYCLE = Kind("BICYCLE", 1.8, 0.6, 0.5)
PERSON = Kind("PEDESTRIAN", 0.5, 0.5, 0.4)
POST = Kind("HAZARD", 0.3, 0.3, 0.5)
CLUTTER = Kind("UNKNOWN", 0.5, 0.5, 1.0)  # The echo of a rail, a sign or a building.


class Lane(NamedTuple):
    """Objects that follow each other, and never overtake."""

    kinds: tuple[Kind, ...]  # Drawn from at random.
    left: float  # m to the left of the vehicle's lane
    speed: float  # m/s along the road, on average
    gaps: tuple[float, float]  # m between bumpers, least and most
    sway: float = 0.0  # m to either side
    abreast: float = 0.0  # If not 0, each has a companion this many m to its left.


class Scene(NamedTuple):
    lanes: tuple[Lane, ...]
    radius: float  # m, of the tightest bends
    wavelength: float  # m from one left bend to the next
    speed_swing: float  # The share by which a lane's speed rises and falls. 1 is stop and go.
    headway: float  # m that stay free before and behind the vehicle's origin


_CARS, _MIXED = (CAR,), (CAR, TRUCK)
_FEW_TRUCKS = (*_CARS * 14, TRUCK)

SCENES = {
    "motorway": Scene(
        lanes=(
            Lane(_MIXED, 0.0, 25.0, (30, 70), 0.25),
            Lane(_CARS, 3.6, 31.0, (25, 80), 0.3),
            Lane(_MIXED, -3.6, 21.5, (25, 80), 0.25),
            Lane(_CARS, 10.5, -31.0, (35, 120), 0.3),
            Lane(_MIXED, 14.1, -24.0, (35, 120), 0.25),
            Lane(_CARS, -7.0, 0.0, (200, 400)),
            Lane((POST,), -9.5, 0.0, (20, 30)),
            Lane((POST,), 7.0, 0.0, (40, 50)),
            Lane((POST,), 18.0, 0.0, (20, 30)),
        ),
        radius=1500,
        wavelength=2000,
        speed_swing=0.05,
        headway=45,
    ),
    "town": Scene(
        lanes=(
            Lane(_CARS, 0.0, 9.0, (15, 50), 0.2),
            Lane(_FEW_TRUCKS, 3.5, -10.0, (15, 70), 0.2),
            Lane((BICYCLE,), -2.6, 4.5, (40, 120), 0.15),
            Lane(_CARS, -4.6, 0.0, (2, 30)),
            Lane(_CARS, 6.6, 0.0, (2, 45)),
            Lane((POST,), -6.3, 0.0, (25, 40)),
            Lane((PERSON,), -8.2, 1.3, (15, 60), 0.15, abreast=0.8),
            Lane((PERSON,), 8.6, -1.3, (15, 60), 0.15, abreast=0.8),
            Lane(_CARS, -14.0, 0.0, (5, 40)),
            Lane(_CARS, 14.5, 0.0, (5, 40)),
        ),
        radius=50,
        wavelength=200,
        speed_swing=0.25,
        headway=38,
    ),
    "jam": Scene(
        lanes=(
            Lane(_FEW_TRUCKS, 0.0, 2.0, (2.5, 5), 0.15),
            Lane(_FEW_TRUCKS, 3.3, 2.3, (2.5, 5), 0.15),
            Lane(_FEW_TRUCKS, -3.3, 1.8, (2.5, 5), 0.15),
            Lane(_CARS, 6.6, 2.6, (2.5, 5), 0.15),
            Lane(_CARS, -6.6, 2.1, (2.5, 5), 0.15),
            Lane(_CARS, -9.9, 0.0, (30, 120)),
            Lane((POST,), -12.0, 0.0, (10, 15)),
            Lane((POST,), 9.0, 0.0, (10, 15)),
        ),
        radius=1500,
        wavelength=2000,
        speed_swing=1.0,
        headway=14,
    ),
}


class RoadStretch(NamedTuple):
    """How a situation changes the part of the road that the vehicle passes while it lasts."""

    lanes: tuple[Lane, ...]  # These exist only there.
    keeps: tuple[float, float]  # The scene's own lanes remain if their `left` is between these.
    margin: float = 0.0  # m by which the stretch is extended at both ends


_OUT_OF_SIGHT = 220.0  # m
_SMOOTH_WALL, _TUNNEL_WALL = (POST._replace(visibility=0.12),), (POST._replace(visibility=0.4),)
STRETCHES: dict[Enum, RoadStretch] = {
    Situation.EMPTY_ROAD: RoadStretch((), (0, 0), _OUT_OF_SIGHT),
    Situation.WALL: RoadStretch((Lane(_SMOOTH_WALL, -2.2, 0.0, (10, 40)),), (-1, math.inf)),
    Situation.TUNNEL: RoadStretch(
        tuple(Lane(_TUNNEL_WALL, left, 0.0, (2, 6)) for left in (-5.6, 5.6)), (-4, 4)
    ),
    Situation.CAR_PARK: RoadStretch(
        tuple(Lane(_CARS, left, 0.0, (1, 6)) for left in (-6, -3.5, 3.5, 6)), (0, 0), 60.0
    ),
}


def cluttered(scene: Scene, objects: int) -> Scene:
    """Add standing echoes far to both sides, until every radar has this many to choose from."""
    edge, gap = max(abs(lane.left) for lane in scene.lanes), 1000 / objects
    lefts = [side * (edge + 2 + 7 * number) for number in range(12) for side in (1, -1)]
    lanes = tuple(Lane((CLUTTER,), left, 0.0, (0.5 * gap, 1.5 * gap)) for left in lefts)
    return scene._replace(lanes=scene.lanes + lanes, radius=max(scene.radius, 5 * max(lefts)))


def crowded(scene: Scene, objects: int) -> Scene:
    """Add full lanes on both sides, until every radar has this many objects to choose from."""
    lanes = list(scene.lanes)
    edge = max(abs(lane.left) for lane in lanes)
    for number in range(1, 3 + round(1.5 * objects**0.5)):
        left, speed = edge + 3.5 * number, lanes[0].speed * (0.7 + 0.15 * (number % 5))
        lanes += [Lane(_CARS, side * left, -side * speed, (3, 8), 0.2) for side in (1, -1)]
    return scene._replace(lanes=tuple(lanes), radius=max(scene.radius, 5 * left))

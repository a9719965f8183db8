"""Compare the yaw errors that `inspect` finds in simulated drives with the true ones."""

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import numpy as np

from fleet_adapter.config import load_vehicle
from fleet_adapter.offline.inspecting.inspection import inspect
from fleet_adapter.offline.simulate import record
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.scenes import SCENES
from fleet_adapter.text import columns

TURNS = 1, -1, 2, -3, 5, -10  # Degrees. Each drive has two radars turned by one of these.
TITLES = "scene", "measured", "RMS", "worst", "mean ±", "within ±", "false alarms", "faults found"


def measure(vehicle, scene, seed, seconds):
    """Yield each radar's true yaw error in degrees, and the verdict on its mounting."""
    drive, random = Drive.of(vehicle, scene=scene, seed=seed), np.random.default_rng(seed)
    for name in random.permutation(list(drive.radars))[:2].tolist():
        radar = drive.radars[name]
        sensor = replace(radar.sensor, yaw_error=math.radians(random.choice(TURNS)))
        drive.radars[name] = replace(radar, sensor=sensor)
    with TemporaryDirectory() as folder:
        record(drive, seconds, Path(folder) / "drive")
        for name, verdict in inspect(Path(folder) / "drive", vehicle).radars.items():
            yield math.degrees(drive.radars[name].sensor.yaw_error), verdict.mounting


def cells(results):
    known = [(abs(of.error - true), of.uncertainty) for true, of in results if of.error is not None]
    misses, claimed = np.array(known or [(math.nan, math.nan)]).T
    sound = [of.is_off for true, of in results if abs(true) < 0.9]
    turned = [of.is_off for true, of in results if abs(true) >= 0.9]
    return (
        f"{len(known)} of {len(results)}",
        *(f"{value:.2f}°" for value in (np.mean(misses**2) ** 0.5, misses.max(), claimed.mean())),
        f"{np.mean(misses <= claimed):.0%}",
        *(f"{sum(alarms)} of {len(alarms)}" for alarms in (sound, turned)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default=str(ROOT / "config/x2.yaml"))
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(10)))
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    vehicle, seconds = load_vehicle(options.config), options.seconds
    rows = [TITLES]
    for scene in options.scenes:
        results = [of for seed in options.seeds for of in measure(vehicle, scene, seed, seconds)]
        rows.append((scene, *cells(results)))
    print(f"Simulated drives of {seconds:g} s, seeds {options.seeds}\n{columns(rows)}")


if __name__ == "__main__":
    main()

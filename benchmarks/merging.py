"""Score the merged tracks of simulated drives against their truth, beside plain concatenation."""

import argparse
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import numpy as np
from concatenation import score_concatenation

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import merged_tracks
from fleet_adapter.simulation.scenes import SCENES
from fleet_adapter.simulation.score import Score, score

FIGURES = {
    "surplus": ("surplus", "{:.2%}"),
    "missing": ("missing", "{:.2%}"),
    "position_rms": ("position RMS", "{:.2f} m"),
    "radars_rms": ("radars' own", "{:.2f} m"),
    "uuids_per_object": ("UUIDs per object", "{:.2f}"),
    "passed_uuids": ("UUIDs passed on", "{:.3f}"),
}


def cells(figures: np.ndarray) -> list[str]:
    return [FIGURES[name][1].format(value) for name, value in Score(*figures)._asdict().items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default=str(ROOT / "config/x2.yaml"))
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    vehicle, seconds = load_vehicle(options.config), options.seconds
    if not vehicle.merge:
        sys.exit(f"{options.config} has no `merge` section")

    rows = [("scene", "output", *(title for title, _ in FIGURES.values()))]
    for scene in options.scenes:
        drives = [Drive.of(vehicle, scene=scene, seed=seed) for seed in options.seeds]
        plain = [score_concatenation(drive, seconds) for drive in drives]
        merged = [score(merged_tracks(vehicle, drive, seconds), drive) for drive in drives]
        rows.append((scene, "concatenated, mean", *cells(np.mean(plain, axis=0))))
        rows.append((scene, "merged, mean", *cells(np.mean(merged, axis=0))))
        rows.append((scene, "merged, worst seed", *cells(np.max(merged, axis=0))))
    print(f"Simulated drives of {seconds:g} s, seeds {options.seeds}\n{columns(rows)}")


if __name__ == "__main__":
    main()

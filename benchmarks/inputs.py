"""Play a bag of RadarTracks as it is, as point clouds and as TrackedObjects, and compare the CPU.

It times the manager alone, with both merged outputs: no middleware, and no reading of the bag.
"""

import argparse
import sys
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "test")]

from other_inputs import play, rewritten

from fleet_adapter.config.text import columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    drives = rewritten(options.bag, options.config, options.seconds)
    costs: dict[str, list[float]] = {kind: [] for kind in drives}
    for _ in range(options.rounds):
        for kind, (vehicle, messages) in drives.items():
            started = time.process_time()
            manager, _ = play(vehicle, messages)
            frames = sum(radar.counters.converted.count for radar in manager.pipelines.values())
            costs[kind].append((time.process_time() - started) / frames * 1e6)

    rows = [("input", "CPU, µs a frame", "÷ radar_tracks", "median")]
    for kind, cost in costs.items():
        ratios = [own / other for own, other in zip(cost, costs["radar_tracks"], strict=True)]
        spans = f"{min(cost):.0f} to {max(cost):.0f}", f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append((kind, *spans, f"{median(ratios):.2f}"))
    print(columns(rows))


if __name__ == "__main__":
    main()

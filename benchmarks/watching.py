"""Count the diagnostics' false alarms, and measure how soon they name each fault.

Without arguments it uses the simulator. With a vehicle file and bags of RadarTracks with relative
velocities, it plants the faults into those. A false alarm is a report that is not OK on a healthy
drive, or a warning of another cause or on another radar while a fault is staged.
"""

import argparse
import math
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import planting

from fleet_adapter.config import Merge, load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.events.report import Cause
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import manager_for, play

# By the simulator's name for a fault: the cause that is expected, and how to plant it.
RADAR_FAULTS = {
    "frozen": (Cause.FROZEN, planting.frozen),
    "blind": (Cause.BLIND, planting.blind),
    "blind:0.15": (Cause.BLIND, lambda: planting.blind(0.15)),
    "short-range:20": (Cause.SHORT_RANGE, planting.short_range),
    "wrong-velocities": (Cause.WRONG_VELOCITIES, lambda: planting.own_motion(1)),
    "missed-frames:0.33": (Cause.FRAMES_MISSED, lambda: planting.lost(0.33)),
}
ODOMETRY_FAULTS = {
    "speed-factor:3.6": lambda: planting.scaled_twist("linear", 3.6),
    "speed-factor:-1": lambda: planting.scaled_twist("linear", -1),
    "yaw-rate-factor:57.3": lambda: planting.scaled_twist("angular", 57.3),
    "map-frame": planting.twist_on_the_map,
}
CONSEQUENCES = Cause.RADARS_IN_DOUBT, Cause.RADARS_MISSING, Cause.LEFT_OUT  # For the merger.
SITUATIONS = "empty-road", "wall", "tunnel", "standstill", "car-park", "localisation-jump"


class Tally:
    def __init__(self):
        self.delays, self.false = {}, Counter()
        self.seconds = 0.0  # Of healthy drives. Each radar's seconds count.

    def add(self, ticks, drive, fault="", cause="", radar=None, start=0.0):
        """`radar` is None for a fault of the odometry, which any status may name."""
        named, false = math.inf, set()
        for now, reports in ticks:
            for report in (report for report in reports if not report.starting_up):
                for finding in report.status.findings:
                    if finding.cause == cause and radar in (None, report.name) and now > start:
                        named = min(named, now - start)
                    elif fault and finding.cause in CONSEQUENCES:
                        continue
                    elif (report.name, finding.cause) not in false:
                        false.add((report.name, finding.cause))
                        print(f"{drive} {fault}, {now:.1f} s: {report.name}: {finding}")
        self.false[fault] += len(false)
        if fault:
            self.delays.setdefault(fault, []).append(named)
            if named == math.inf:
                print(f"{drive} {fault}: not named on {radar or 'the odometry'}")
        else:
            self.seconds += now * (len(reports) - 1)

    def __str__(self):
        rows = [["fault", "named", "delay", "false alarms"]]
        rows.append([f"none, {self.seconds / 60:.0f} radar-minutes", "", "", self.false[""]])
        for fault, delays in self.delays.items():
            named = [delay for delay in delays if delay < math.inf]
            span = f"{min(named):.1f} to {max(named):.1f} s" if named else ""
            rows.append([fault, f"{len(named)} of {len(delays)}", span, self.false[fault]])
        return columns(rows)


def recorded(vehicle, bags, radars, start):
    tally = Tally()
    for bag in bags:
        tally.add(planting.replay(bag, vehicle), bag.name)
        for fault, (cause, plant) in RADAR_FAULTS.items():
            for radar in radars:
                ticks = planting.replay(bag, vehicle, {radar: plant()}, start)
                tally.add(ticks, bag.name, fault, cause, radar, start)
        for fault, plant in ODOMETRY_FAULTS.items():
            ticks = planting.replay(bag, vehicle, {"odometry": plant()}, start)
            tally.add(ticks, bag.name, fault, Cause.ODOMETRY_CONTRADICTION, start=start)
    return tally


def simulate(vehicle, seconds, **staged):
    vehicle = replace(vehicle, merge=Merge(rate=1))
    drive = Drive.of(vehicle, **staged)
    manager = manager_for(vehicle, drive)
    for output in manager.outputs:
        output.wanted = False
    return [(now, reports) for now, reports in play(manager, drive, seconds) if reports]


def simulated(vehicle, seeds, radars, start):
    tally = Tally()
    for seed in range(seeds):
        for scene in "town", "motorway", "jam":
            drive, where = {"scene": scene, "seed": seed}, f"{scene}, seed {seed},"
            for situation in SITUATIONS:
                ticks = simulate(vehicle, 50, situations=f"{situation}@15-40", **drive)
                tally.add(ticks, f"{where} {situation}")
            if scene == "jam":  # It stands for much of the time, and the delays are of driving.
                continue
            for fault, (cause, _) in RADAR_FAULTS.items():
                for radar in radars:
                    faults = {radar: f"{fault}@{start}"}
                    ticks = simulate(vehicle, start + 16, faults=faults, **drive)
                    tally.add(ticks, where, fault, cause, radar, start)
            for fault in ODOMETRY_FAULTS:
                ticks = simulate(vehicle, start + 16, odometry=f"{fault}@{start}", **drive)
                tally.add(ticks, where, fault, Cause.ODOMETRY_CONTRADICTION, start=start)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="*", type=Path)
    parser.add_argument("--config", type=Path, default=ROOT / "config/x2.yaml")
    parser.add_argument(
        "--radars", nargs="+", help="those that get the faults (default: *_center, or else all)"
    )
    parser.add_argument("--start", type=float, default=5.6, help="when the faults begin, in s")
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    vehicle = load_vehicle(arguments.config)
    names = [radar.name for radar in vehicle.radars if radar.settings.enabled]
    central = [name for name in names if name.endswith("_center")]
    faulty = arguments.radars or central or names, arguments.start
    if arguments.bags:
        print(recorded(vehicle, arguments.bags, *faulty))
    else:
        print(simulated(vehicle, arguments.seeds, *faulty))


if __name__ == "__main__":
    main()

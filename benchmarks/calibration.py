"""Plant errors into a recorded drive of RadarTracks, and see what `calibrate` and the node find.

An error is found by how much it changes the result, since the drive has errors of its own. Joins
are the doubles that the merger removes, as a share of those in the drive as it was recorded.
"""

import argparse
import math
import sys
from collections import deque
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import numpy as np
import planting

from fleet_adapter.config import Correction, Merge, load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.events.report import Cause
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.replay import manager_for, play
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.calibrate.corrections import totals_of, worthwhile
from fleet_adapter.tools.calibrate.drives import measure
from fleet_adapter.tools.calibrate.printout import as_vehicle_file
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.subcommands import record

KEYS = "yaw_deg", "delay", "x", "y"
ERRORS = [{"yaw_deg": 3.0}, {"delay": 0.1}, {"x": 1.0}, {"y": -1.0}, {"mirrored": True}]


def totals(found):
    return {name: totals_of(radar, Correction()) for name, radar in found.radars.items()}


def misses(sound, planted, errors):
    """By radar and key, give how far the change of the result is from the planted correction."""
    before, after = totals(sound), totals(planted)
    return {
        (name, key): abs(new.value - old.value - errors.get(name, {}).get(key, 0))
        for name in before.keys() & after.keys()
        for key in KEYS
        if (old := before[name][key]) and (new := after[name][key])
    }


def joins(bag, vehicle):
    replay = Replay(Recording(bag), vehicle)
    for output in replay.manager.outputs:
        output.wanted = output.role == "merged_tracks"
    deque(replay.run(), maxlen=0)
    return replay.manager.merger.counters.all_doubles


def planted(bag, config, radars, folder):
    vehicle, printed = load_vehicle(config), folder / "calibrated.yaml"
    (_, sound), usual = measure([bag], vehicle), joins(bag, vehicle)
    yield "radar", "needs", "missed by", *(f"others' {key}" for key in KEYS), "joins", "again"
    for number, (name, error) in enumerate((name, error) for name in radars for error in ERRORS):
        topic = next(of.settings.topics.objects for of in vehicle.radars if of.name == name)
        copy = planting.copy(bag, folder / str(number), {topic: planting.misaligned(**error)})
        survey, found = measure([copy], vehicle)
        printed.write_text(as_vehicle_file(str(config), vehicle, survey, found))
        off, ((key, value),) = misses(sound, found, {name: error}), error.items()
        own = off.pop((name, key), math.nan)
        if key == "mirrored":
            own = not (name in found.radars and found.radars[name].mirrored)
        others = (max((v for (_, k), v in off.items() if k == of), default=math.nan) for of in KEYS)
        mended = load_vehicle(printed)
        shares = (joins(copy, of) / usual for of in (vehicle, mended)) if usual else (math.nan,) * 2
        again = worthwhile(measure([copy], mended)[1]) or "nothing"
        sizes = (f"{size:.3f}" for size in (own, *others))
        yield name, f"{key}: {value}", *sizes, "{:.0%} to {:.0%}".format(*shares), again


def halves(bag, config, folder):
    """Give each difference between the two halves, in their joint uncertainty."""
    recording = Recording(bag)
    middle = (recording.end - recording.start) / 2e9
    parts = (planting.copy(bag, folder / f"{at}s", {}, at, at + middle) for at in (0, middle))
    first, second = (totals(measure([part], load_vehicle(config))[1]) for part in parts)
    yield "radar", "key", "first half", "second half", "apart"
    for name in first:
        for key in KEYS:
            if (one := first[name][key]) and (other := second.get(name, {}).get(key)):
                apart = abs(one.value - other.value) / math.hypot(
                    one.uncertainty, other.uncertainty
                )
                yield name, key, one, other, f"{apart:.2f}"


def knocks(bag, config, radars, times):
    yield "radar", "knocked at", "by", "named after", "other findings"
    for name in radars:
        for number, start in enumerate(times):
            degrees = 4 * (-1) ** number
            ticks = planting.replay(
                bag, load_vehicle(config), {name: planting.turned(degrees)}, start
            )
            found = {}
            for now, reports in ticks:
                for report in (report for report in reports[:-1] if not report.starting_up):
                    for finding in report.status.findings:
                        found.setdefault((report.name, finding.cause), now)
            named = found.pop((name, Cause.YAW_OFF), math.inf) - start
            yield name, f"{start:g} s", f"{degrees}°", f"{named:.0f} s", len(found)


def simulated(config, seeds, seconds=60):
    """Give the yaw errors against the truth, and the metres until a knock is named."""
    vehicle = replace(load_vehicle(config), merge=Merge(rate=1))
    yield "scene", "RMS", "worst", "mean ±", "within ±", "knocks named", "after"
    for scene in "motorway", "town", "jam":
        off, claimed, metres = [], [], []
        for seed in seeds:
            with TemporaryDirectory() as folder:
                drive = Drive.of(vehicle, scene=scene, seed=seed)
                record(drive, seconds, bag := Path(folder) / "bag")
                for name, radar in measure([bag], vehicle)[1].radars.items():
                    if radar.yaw:
                        truth = math.degrees(drive.radars[name].sensor.yaw_error)
                        off.append(abs(radar.yaw.value - truth))
                        claimed.append(radar.yaw.uncertainty)
            metres += knocked_in_simulation(vehicle, scene, seed)
        named = [way for way in metres if way < math.inf]
        sizes = (
            f"{of:.2f}°" for of in (np.mean(np.square(off)) ** 0.5, max(off), np.mean(claimed))
        )
        after = f"{min(named):.0f} to {max(named):.0f} m"
        within = f"{np.mean(np.less_equal(off, claimed)):.0%}"
        yield scene, *sizes, within, f"{len(named)} of {len(metres)}", after


def knocked_in_simulation(vehicle, scene, seed):
    """Turn the radars by 4°, left and right by turns, and give the metres until each is named."""
    start, names = 15 + 0.7 * seed, [radar.name for radar in vehicle.radars]
    faults = {name: f"turned:{4 * (-1) ** (at + seed)}@{start}" for at, name in enumerate(names)}
    drive = Drive.of(vehicle, faults, scene=scene, seed=seed)
    manager, named, before = manager_for(vehicle, drive), {}, 0.0
    for output in manager.outputs:
        output.wanted = False
    for now, reports in play(manager, drive, 600):
        driven = manager.watch.odometry.driven
        before = driven if now < start else before
        for report in reports:
            if any(finding.cause is Cause.YAW_OFF for finding in report.status.findings):
                named.setdefault(report.name, driven - before)
        if len(named) == len(names) or driven - before > 1000:
            break
    return [named.get(name, math.inf) for name in names]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", nargs="?", type=Path, help="(default: simulate)")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--config", type=Path, default=ROOT / "config/x2.yaml")
    parser.add_argument("--radars", nargs="*", help="those that get the errors (default: all)")
    parser.add_argument("--knocks", nargs="+", type=float, help="instead, turn them at these s")
    options = parser.parse_args()
    if not options.bag:
        print(columns(list(simulated(options.config, range(options.seeds)))))
        return
    radars = options.radars
    if radars is None:
        radars = [radar.name for radar in load_vehicle(options.config).radars]
    if options.knocks:
        print(columns(list(knocks(options.bag, options.config, radars, options.knocks))))
        return
    with TemporaryDirectory() as folder:
        print(columns(list(halves(options.bag, options.config, Path(folder)))), end="\n\n")
        print(columns(list(planted(options.bag, options.config, radars, Path(folder)))))


if __name__ == "__main__":
    main()

"""Plant errors into a recorded drive of RadarTracks, and see what `calibrate` and the node find.

An error is found by how much it changes the result, since the drive has errors of its own. Joins
are the doubles that the merger removes, as a share of those in the drive as it was recorded.
"""

import argparse
import math
import sys
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import planting

from fleet_adapter.config import Correction, load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.events.causes import Cause
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.calibrate.corrections import totals_of, worthwhile
from fleet_adapter.tools.calibrate.drives import measure
from fleet_adapter.tools.calibrate.printout import as_vehicle_file
from fleet_adapter.tools.replay import Replay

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
                apart = abs(one.value - other.value) / math.hypot(one.uncertainty, other.uncertainty)
                yield name, key, one, other, f"{apart:.2f}"


def knocks(bag, config, radars, times):
    yield "radar", "knocked at", "by", "named after", "other findings"
    for name in radars:
        for number, start in enumerate(times):
            degrees = 4 * (-1) ** number
            ticks = planting.replay(bag, load_vehicle(config), {name: planting.turned(degrees)}, start)
            found = {}
            for now, reports in ticks:
                for report in (report for report in reports[:-1] if not report.starting_up):
                    for finding in report.status.findings:
                        found.setdefault((report.name, finding.cause), now)
            named = found.pop((name, Cause.YAW_OFF), math.inf) - start
            yield name, f"{start:g} s", f"{degrees}°", f"{named:.0f} s", len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--radars", nargs="*", help="those that get the errors (default: all)")
    parser.add_argument("--knocks", nargs="+", type=float, help="instead, turn them at these s")
    options = parser.parse_args()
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

"""Measure how well `inspect` finds yaw errors, and how soon the node names a turned radar."""

import argparse
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import numpy as np
import planting

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.watching.mount import TURNED, looks_sideways
from fleet_adapter.node.wire.messages import RADAR_TRACKS
from fleet_adapter.node.wire.roles import ROLES
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.inspect.inspection import inspect
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.simulate import record

KNOCK = 3.0  # Degrees, to the left or to the right.
KNOCK_TITLES = "drives", "radars", "named", "after", "false alarms", "dated by inspect", "off by"
YAW_TITLES = "scene", "measured", "RMS", "worst", "mean ±", "within ±", "false alarms"


def named_after(bag, vehicle, seconds):
    """Give the metres from a time until the node first names each radar as turned."""
    replay, named, metres = Replay(Recording(bag), vehicle), {}, {0.0: 0.0}

    def note(reports, now):
        motion, last = replay.manager.ego.motion, max(metres)
        speed = abs(motion.at(motion.stamps[-1]).x) if motion.stamps else 0
        metres[now] = metres[last] + speed * (now - last)
        for report in reports:
            if any(finding.cause == TURNED for finding in report.status.findings):
                named.setdefault(report.name, metres[now])

    replay.on_reports = note
    for output in replay.manager.outputs:
        output.wanted = False
    for _ in replay.run():
        pass
    before = np.interp(seconds, list(metres), list(metres.values()))
    return {name: at - before for name, at in named.items()}


def knocks(sound, knocked, vehicle, seconds):
    """Yield for each radar: is it a side radar, a false alarm, the delay, the error of the date."""
    alarms, delays = named_after(sound, vehicle, 0), named_after(knocked, vehicle, seconds)
    for name, verdict in inspect(knocked, vehicle).radars.items():
        mount, _, periods, _ = verdict.mounting
        misdated = abs(periods[1].start - seconds) if len(periods) == 2 else None
        yield looks_sideways(mount.transform), name in alarms, delays.get(name), misdated


def knock_rows(title, results):
    def share_and_span(values, form):
        known = [value for value in values if value is not None]
        span = form.format(min(known), max(known)) if known else "-"
        return f"{len(known)} of {len(values)}", span

    for sideways, radars in enumerate(("ahead or back", "sideways")):
        if some := [result[1:] for result in results if result[0] == sideways]:
            alarms, delays, misdated = zip(*some, strict=True)
            named = share_and_span(delays, "{:.0f} to {:.0f} m")
            dated = share_and_span(misdated, "{:.1f} to {:.1f} s")
            yield title, radars, *named, f"{sum(alarms)} of {len(alarms)}", *dated


def simulated(options, folder):
    vehicle, seconds = load_vehicle(options.config), options.seconds
    yaw_rows, rows = [YAW_TITLES], [KNOCK_TITLES]
    for scene in options.scenes:
        misses, claimed, alarms, results = [], [], [], []
        for seed in options.seeds:
            sound, knocked = folder / f"{scene}{seed}", folder / f"{scene}{seed}_knocked"
            record(drive := Drive.of(vehicle, scene=scene, seed=seed), seconds, sound)
            for name, verdict in inspect(sound, vehicle).radars.items():
                alarms.append(verdict.mounting.is_off or len(verdict.mounting.periods) > 1)
                if yaw := verdict.mounting.yaw:
                    misses.append(
                        abs(yaw.error - math.degrees(drive.radars[name].sensor.yaw_error))
                    )
                    claimed.append(yaw.uncertainty)
            when = seconds / 3 + seed % 7 * 0.7
            faults = dict.fromkeys(drive.radars, f"turned:{KNOCK * (-1) ** seed}@{when}")
            record(Drive.of(vehicle, faults, scene=scene, seed=seed), seconds, knocked)
            results += knocks(sound, knocked, vehicle, when)
        rows += knock_rows(scene, results)
        sizes = np.mean(np.square(misses)) ** 0.5, max(misses, default=math.nan), np.mean(claimed)
        within = f"{np.mean(np.less_equal(misses, claimed)):.0%}"
        measured, false = (f"{count} of {len(alarms)}" for count in (len(misses), sum(alarms)))
        yaw_rows.append((scene, measured, *(f"{of:.2f}°" for of in sizes), within, false))
    print(f"Simulated drives of {seconds:g} s, seeds {options.seeds}\n{columns(yaw_rows)}\n")
    return rows


def turn_tracks(bag, target, degrees, seconds):
    """Copy a bag, and from a time on turn all RadarTracks about the origin of their frame."""
    source, turn = Recording(bag), planting.turned(degrees)
    roles = {role.type: name for name, role in ROLES.items()}
    channels = [channel for channel in source.counts if channel.type in roles]
    with new_bag(target, "mcap", {topic: roles[kind] for topic, kind in channels}) as write:
        for (topic, kind), time, data in source.read(channels):
            if kind == RADAR_TRACKS and time > source.start + seconds * 1e9:
                data = turn(data, None)
            write(topic, time, data)


def real(options, folder):
    vehicle, results = load_vehicle(options.config), []
    for number, bag in enumerate(options.bags):
        recording = Recording(bag)
        when = options.share * (recording.end - recording.start) / 1e9
        for degrees in KNOCK, -KNOCK:
            turn_tracks(bag, knocked := folder / f"{number}_{degrees}", degrees, when)
            results += knocks(bag, knocked, vehicle, when)
    return [KNOCK_TITLES, *knock_rows("recorded", results)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "bags",
        nargs="*",
        type=Path,
        help="RadarTracks in their sensors' frames (default: simulate)",
    )
    parser.add_argument("--config", default=str(ROOT / "config/x2.yaml"))
    parser.add_argument("--scenes", nargs="+", default=["motorway", "town", "jam"])
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(4)))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument(
        "--share", type=float, default=0.5, help="how far into each bag its radars are knocked"
    )
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        rows = (real if options.bags else simulated)(options, Path(folder))
    print(f"Knocks of {KNOCK:g}° during the drive\n{columns(rows)}")


if __name__ == "__main__":
    main()

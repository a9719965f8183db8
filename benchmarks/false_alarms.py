"""Count what `inspect` and the node's statuses find on cuts of healthy drives.

python3 benchmarks/false_alarms.py BAG... [--config VEHICLE.yaml] --seconds 3 30 --cuts 10
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.ports import ROLES
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.transforms import STATIC
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.inspect.inspection import inspect
from fleet_adapter.tools.playback import Playback


def cut(source, start, seconds, target):
    """Write a part of a drive, as a recorder would that was started then."""
    role_of = {role.type: name for name, role in reversed(ROLES.items())}
    roles = {topic: role_of[kind] for topic, kind in source.counts} | {STATIC.topic: "tf_static"}
    with new_bag(target, "mcap", roles) as write:
        for *_, data in source.read([STATIC]):
            write(STATIC.topic, start, data)
        span = start, start + round(seconds * 1e9)
        for channel, time, data in source.read(source.counts.keys() - {STATIC}, span):
            write(channel.topic, time, data)
    return target


def alarms(bag, vehicle):
    inspection = inspect(bag, vehicle, curves=False)
    yield from (f"inspect: {fault}" for fault in inspection.faults)
    for name, verdict in inspection.radars.items():
        yield from (f"inspect: {name}: {finding}" for finding in verdict.findings)
    if vehicle:
        playback, said = Playback(Recording(bag), vehicle, 20), {}
        playback.replay.on_status.append(lambda report, _: note(report, said))
        for _ in playback.replay.run():
            pass
        yield from said.values()


def note(report, said):
    for finding in () if report.starting_up else report.status.findings:
        said[report.name, finding.cause] = f"node: {report.name}: {finding}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="+", type=Path)
    parser.add_argument("--config", help="also replays the node's statuses with this vehicle")
    parser.add_argument("--seconds", nargs="+", type=float, default=[3, 30])
    parser.add_argument("--cuts", type=int, default=10, help="of each length, from each bag")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    vehicle, choose = options.config and load_vehicle(options.config), random.Random(options.seed)
    cuts = found = 0
    for source in map(Recording, options.bags):
        for seconds in options.seconds * options.cuts:
            room = max(source.end - source.start - round(seconds * 1e9), 1)
            start = source.start + choose.randrange(room)
            with tempfile.TemporaryDirectory() as folder:
                lines = list(alarms(cut(source, start, seconds, Path(folder, "cut")), vehicle))
            cuts, found = cuts + 1, found + len(lines)
            for line in lines:
                at = (start - source.start) / 1e9
                print(f"{source.path.name}, {seconds:g} s from {at:.1f} s: {line}")
    print(f"{found} alarms on {cuts} cuts")


if __name__ == "__main__":
    main()

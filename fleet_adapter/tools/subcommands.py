"""A function for each command. Each imports what it needs, since some libraries load slowly."""

import json
import math
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fleet_adapter.config import NodeName, Vehicle, load_vehicle
from fleet_adapter.config.text import printable
from fleet_adapter.tools.check import check_files
from fleet_adapter.tools.pictures import picture
from fleet_adapter.tools.save import changes_in_dump

if TYPE_CHECKING:
    from fleet_adapter.simulation.drive import Drive
    from fleet_adapter.tools.bags.recording import Recording


def calibrate(options: Namespace) -> None:
    from fleet_adapter.tools.calibrate import printout
    from fleet_adapter.tools.calibrate.drives import measure

    vehicle = _vehicle(options, options.config)
    survey, found = measure(options.bags, vehicle, options.transforms)
    if options.json:
        print(printout.as_json(vehicle, found), flush=True)
    else:
        print(printout.as_vehicle_file(options.config, vehicle, survey, found), flush=True)
    if options.picture:
        picture.make_room()
        from fleet_adapter.tools.calibrate.coverage import draw_coverage

        picture.save(partial(draw_coverage, survey, found), options.picture)


def check(options: Namespace) -> None:
    sys.exit(int(not check_files(options.files, options.params_file, _node(options))))


def compare(options: Namespace) -> None:
    from fleet_adapter.tools.compare import screen
    from fleet_adapter.tools.compare.against import TwoFiles
    from fleet_adapter.tools.compare.comparison import Comparison

    vehicle, recording = _vehicle(options, options.config), _recording(options)
    result: TwoFiles | Comparison
    if options.against:
        other, names = _vehicle(options, options.against), [options.config, options.against]
        result = TwoFiles(recording, vehicle, other, names).run()
        print(json.dumps(result.as_json()) if options.json else result.as_text())
        has_finding, notes = False, result.notes()
    else:
        result = Comparison(recording, vehicle, options.old).run()
        if options.json:
            screen.write_json(result, sys.stdout)
        else:
            print(screen.as_text(result))
        has_finding, verdict = screen.verdict(result)
        notes = [*screen.notes(result), *verdict * has_finding]
    _remark(notes if options.json else ())
    if options.picture:
        picture.make_room()
        from fleet_adapter.tools.pictures.comparison import draw

        picture.save(partial(draw, result), options.picture)
    if has_finding:
        sys.exit(1)


def convert(options: Namespace) -> None:
    from fleet_adapter.tools.convert import convert

    vehicle = _vehicle(options, options.config)
    markers_of = _node(options) if options.markers else None
    source, target = options.bag, options.output
    print(convert(source, target, vehicle, options.storage, options.transforms, markers_of))


def export(options: Namespace) -> None:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # pyarrow's own hoards 30 MB.
    from fleet_adapter.tools.export import export

    vehicle = _vehicle(options, options.config)
    print(export(_recording(options), vehicle, options.output, options.format))


def init(options: Namespace) -> None:
    from fleet_adapter.tools.init.draft import draft

    print(draft(_recording(options)).text(), end="")


def inspect(options: Namespace) -> None:
    from fleet_adapter.tools.inspect import verdicts
    from fleet_adapter.tools.inspect.fleet import find_drifts, inspect_all
    from fleet_adapter.tools.inspect.inspection import inspect

    bags, vehicle = list(dict.fromkeys(options.bags)), _vehicle_if_given(options)
    many = len(bags) > 1
    work = partial(inspect, vehicle=vehicle, transforms=options.transforms, curves=not many)
    drives, failures = inspect_all(bags, work) if many else ([work(bags[0])], [])
    drifts = list(find_drifts(drives))
    if options.json:
        for drive in drives:
            print(verdicts.as_json(drive))
            _remark(f"{drive.bag}: {line}" if many else line for line in drive.notes)
        _remark(map(str, drifts))
    elif drives:
        text = verdicts.fleet_as_text(drives, drifts) if many else verdicts.as_text(drives[0])
        print(text, flush=True)
    for failure in failures:
        print(failure, file=sys.stderr)
    if options.picture and drives:
        picture.make_room()
        from fleet_adapter.tools.inspect.report import draw_report
        from fleet_adapter.tools.inspect.trends import draw_trends

        draw = partial(draw_trends, drives, drifts) if many else partial(draw_report, drives[0])
        picture.save(draw, options.picture)
    if failures or any(drive.has_fault for drive in drives):
        sys.exit(1)


def plot(options: Namespace) -> None:
    from fleet_adapter.tools.pictures.plot import plot

    shown = options.time, options.range, options.ids, options.topic
    plot(_recording(options), options.output, *shown, _vehicle_if_given(options))


def repair(options: Namespace) -> None:
    from fleet_adapter.tools.bags.repair import repair

    for line in [*repair(options.bag, options.output), f"Use {options.output} as the bag."]:
        print(printable(line))


def save(options: Namespace) -> None:
    text, remarks = changes_in_dump(options.dump, options.extends, _node(options))
    print(text, end="")
    _remark(remarks)


def simulate(options: Namespace) -> None:
    from fleet_adapter.simulation.drive import SIX_RADARS_FILE, Drive

    vehicle = load_vehicle(options.config) if options.config else None
    record(Drive.from_options(options, vehicle), options.seconds, options.output, options.storage)
    print(printable(f"Wrote {options.seconds:g} s of driving to {options.output}"))
    if not options.config:
        file = options.output / "vehicle.yaml"
        file.write_text(SIX_RADARS_FILE)
        print(printable(f"Its vehicle file is {file}"))


def record(drive: "Drive", seconds: float, target: Path, storage: str = "mcap") -> None:
    """Write a simulated drive as a bag."""
    from tqdm import tqdm

    from fleet_adapter.tools.bags.writer import new_bag

    publishers = Counter(stream.topic for stream in drive.streams())
    with (
        new_bag(target, storage, drive.roles, publishers) as write,
        tqdm(total=math.ceil(seconds), unit=" s", leave=False, disable=None) as progress,
    ):
        for time, topic, data in drive.messages(seconds):
            write(topic, time, data)
            progress.update((time - drive.start) // 10**9 - progress.n)


def tracks(options: Namespace) -> None:
    from fleet_adapter.tools.tracks.tracks import list_tracks

    where = options.time, options.near, options.radius, options.window
    vehicle = _vehicle_if_given(options)
    print(list_tracks(_recording(options), vehicle, *where, options.topic, options.name))


def _node(options: Namespace) -> NodeName:
    return NodeName(options.name, options.namespace)


def _vehicle(options: Namespace, file: str) -> Vehicle:
    return load_vehicle(file, _node(options))


def _vehicle_if_given(options: Namespace) -> Vehicle | None:
    return None if options.config is None else _vehicle(options, options.config)


def _recording(options: Namespace) -> "Recording":
    from fleet_adapter.tools.bags.recording import Recording

    return Recording(options.bag, options.transforms)


def _remark(lines: Iterable[str]) -> None:
    """Write to stderr, after all that has been printed."""
    sys.stdout.flush()
    sys.stderr.writelines(printable(line) + "\n" for line in lines)

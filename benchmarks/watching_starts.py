"""Count false alarms on healthy recordings, wherever the node or a bag starts.

One replay feeds many sets of checks, each of which starts at another time and runs for a while.
At its end, what it saw is judged as `inspect` would judge a bag of just that time.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.events.report import PERIOD
from fleet_adapter.node.watching.watch import Watch
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.inspect.mounting import MountSurvey
from fleet_adapter.tools.playback import Playback


class Cut:
    def __init__(self, manager, start):
        self.start, self.next_look, self.alarms = start, start, {}
        self._radars, ego = manager.pipelines, manager.ego
        self._watch = Watch(list(self._radars.values()), ego)
        # A cut needs no count of the frames, so it keeps its own observers out of the pipelines.
        before = [list(radar.observers) for radar in self._radars.values()]
        self._survey = MountSurvey(
            SimpleNamespace(watch=self._watch, pipelines=self._radars, ego=ego)
        )
        for radar, observers in zip(self._radars.values(), before, strict=True):
            radar.observers[:] = observers

    def look(self, now):
        self.next_look += PERIOD
        self._watch.look(now)
        for name, radar in self._radars.items():
            self._note(f"node, {name}", self._watch.findings(radar, now))
        self._note("node", filter(None, [self._watch.shared_finding]))

    def end(self):
        mountings, shared = self._survey.judge()
        for name, mounting in mountings.items():
            self._note(f"inspect, {name}", mounting.findings)
        self._note("inspect", shared)
        return self

    def _note(self, who, findings):
        for finding in findings:
            self.alarms.setdefault((who, finding.cause), finding)


def cuts(bag, vehicle, seconds, every):
    """Yield each cut of so many seconds, or up to the end of the bag, once it has ended."""
    playback, running, next_start = Playback(Recording(bag), vehicle, 1.0), [], 0.0
    for _ in playback.replay.run():
        if (now := playback.replay.now) >= next_start:
            running.append(Cut(playback.manager, now))
            next_start += every
        if running and now > running[0].start + seconds:
            yield running.pop(0).end()
        for cut in running:
            if now >= cut.next_look:
                cut.look(now)
    yield from (cut.end() for cut in running)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="+", type=Path)
    parser.add_argument("--config", required=True)
    parser.add_argument("--seconds", type=float, default=30, help="the length of each cut")
    parser.add_argument("--every", type=float, default=2.3, help="s between two starts")
    options = parser.parse_args()
    vehicle, tally = load_vehicle(options.config), Counter()
    for bag in options.bags:
        for cut in cuts(bag, vehicle, options.seconds, options.every):
            tally[bool(cut.alarms)] += 1
            for (who, _), finding in cut.alarms.items():
                print(f"{bag.name} from {cut.start:.1f} s: {who}: {finding}")
    print(f"{tally[True]} of {tally.total()} cuts of {options.seconds:g} s had a false alarm")


if __name__ == "__main__":
    main()

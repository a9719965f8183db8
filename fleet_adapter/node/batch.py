"""Read the frames that have waited for a tick, those of several radars in one pass.

A numpy call costs little more for 300 objects than for 50, so this saves a quarter of the reading.
"""

from collections.abc import Iterable
from time import perf_counter

from fleet_adapter.node.inputs.checks import Checks
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.pipeline import Pipeline, WaitingFrame

_MOST_FRAMES = 8  # In one pass, so that it stays in the processor's cache.


def read_waiting_frames(radars: Iterable[Pipeline]) -> None:
    alike: dict[object, dict[Pipeline, WaitingFrame]] = {}
    for radar in radars:
        if waiting := radar.waiting:
            radar.waiting, (reader, frame, _) = None, waiting
            frames = alike.setdefault((reader.rules, frame.layout, frame.order), {})
            frames[radar] = waiting
            if len(frames) == _MOST_FRAMES:
                _read(frames)
                frames.clear()
    for frames in alike.values():
        if frames:
            _read(frames)


def _read(frames: dict[Pipeline, WaitingFrame]) -> None:
    started, salted, count = perf_counter(), [], 0
    for reader, frame, _ in frames.values():
        salted.append((frame, reader.salt))
        count += frame.count
    try:
        stage = reader.read_together(salted, count)
        checks, (values, uuids), end = stage.part(Checks), stage.objects(), 0
        in_range = checks.in_range()
    except Exception as error:  # A fault of ours must not stop the node.
        for radar, (_, _, time) in frames.items():
            radar.counters.crash(error, time.received)
        return
    for radar, (_, frame, time) in frames.items():
        start, end = end, end + frame.count
        try:
            sound = checks.check(start, end, in_range, radar.counters, time.received)
            radar.keep(frame, time, Objects(values[:, start:end], uuids[start:end]), sound)
            radar.counters.note_converted(time.received)
        except Exception as error:  # Nor must it reach the other radars.
            radar.counters.crash(error, time.received)
    share = (perf_counter() - started) / len(frames)
    for radar in frames:
        radar.counters.processing_seconds += share

"""Run a recording through the manager, into a new bag."""

from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path

from tqdm import tqdm

from fleet_adapter.config import Radar
from fleet_adapter.manager import Manager
from fleet_adapter.offline import BagError
from fleet_adapter.offline.recording import Recording
from fleet_adapter.offline.storage import Channel
from fleet_adapter.offline.summary import Summary
from fleet_adapter.offline.writer import new_bag
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.wire.messages import RADAR_INFO, RADAR_OBJECTS


def convert(source: Path, target: Path, radars: list[Radar], storage: str = "mcap") -> str:
    """Convert a bag and return the summary. If nothing converts, raise it as a BagError."""
    recording = Recording(source)
    manager = Manager(radars)
    summary = Summary(manager, recording)
    readers: dict[Channel, list[Pipeline]] = defaultdict(list)
    roles: dict[str, str] = {}
    for pipeline in manager:
        topics = pipeline.settings.topics
        readers[Channel(topics.objects, RADAR_OBJECTS)].append(pipeline)
        readers[Channel(topics.radar_info, RADAR_INFO)].append(pipeline)
        roles |= {topics.detections: "detections", topics.tracks: "tracks"}

    total = sum(recording.counts[channel] for channel in readers)
    with (
        new_bag(target, storage, roles) as write,
        closing(recording.read(readers)) as messages,
        tqdm(messages, total=total, unit=" messages", leave=False, disable=None) as progress,
    ):
        for channel, time, data in progress:
            now = summary.advance(time)
            for pipeline in readers[channel]:
                if channel.type == RADAR_INFO:
                    pipeline.on_radar_info(data, now)
                    continue
                topics = pipeline.settings.topics
                detections = partial(write, topics.detections, time)
                pipeline.on_objects(data, now, detections, partial(write, topics.tracks, time))
        report = summary.finish()
        if not any(pipeline.counters.converted.count for pipeline in manager):
            raise BagError(
                *report.splitlines(), f"Nothing was converted, so {target} was not written."
            )
    return report

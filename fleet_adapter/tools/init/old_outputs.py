"""Find the topics on which the old chain published each radar's objects, and the merged ones.

A wrong guess would make the node publish on another node's topic. So a topic is taken only if its
name has no word that such an output would not have, or if its contents show what it is.
"""

from bisect import bisect
from collections.abc import Collection
from functools import partial
from itertools import product
from typing import NamedTuple

from fleet_adapter.tools.init.naming import NOT_RADAR, RADAR, moves_with_vehicle, words
from fleet_adapter.tools.init.sample import Sample, SampledList, mostly

# The words that may appear in the topic names of each kind of node.
_RADAR_WORDS = words("radar/radars/object/objects/track/tracks/raw/filtered/input/output/pcl")
_OUTPUT_WORDS = _RADAR_WORDS - {"filtered"} | words("detected/detections/tracked")
_CONVERTER_WORDS = _OUTPUT_WORDS | words("adapter/msgs/converter/converted")
_MERGER_WORDS = _OUTPUT_WORDS | words("merged/merger/simple/all/fleet/adapter")
# A node behind the mergers may publish the same objects for a while, so only its name rules it out.
_FOREIGN_WORDS = words(
    "perception/sorted/sorter/filtered/filter/lanelet/far/near/tracking/tracker/lidar/camera/fusion"
)
_STOCK_MERGED = "/sensing/radar/tracked_objects"
_RECENT = 3  # A merged message has one of the last so many frames of each radar.


class OldOutputs(NamedTuple):
    """The old chain's topics of one message type."""

    own: dict[str, str]  # By the radar's input topic.
    merged: str  # Empty if there is none.


def find_old_outputs(inputs: dict[str, list[str]], topics: list[str], sample: Sample) -> OldOutputs:
    """Choose among `topics`, which all have one type.

    `inputs` maps each radar's topic to those that its converter may have read: that topic itself,
    and then the output of its noise filter, if it has one.
    """
    shared = set.intersection(*map(words, inputs))
    own: dict[str, str] = {}
    is_named_merged = partial(_is_named_merged, inputs)

    def is_not_foreign(topic: str) -> bool:
        return words(topic).isdisjoint(_FOREIGN_WORDS - shared)

    def has_frames_of(radar: str, topic: str) -> bool:
        converts = any(_converts(sample[topic], sample[read]) for read in inputs[radar])
        return converts and is_not_foreign(topic) and not is_named_merged(topic)

    def has_all_frames(topic: str) -> bool:
        parts = [sample[own.get(radar, inputs[radar][-1])] for radar in inputs]
        return is_not_foreign(topic) and _concatenates(sample[topic], parts)

    # Several topics may fit, as when two chains ran or radars have the same stamps and counts. So
    # try first those whose names have the most words in common with the radar's.
    pairs = sorted(
        product(inputs, topics),
        key=lambda pair: (-len(words(pair[0]) & words(pair[1])), len(pair[1]), pair),
    )
    for fits, (radar, topic) in product((_is_named_own, has_frames_of), pairs):
        if radar not in own and topic not in own.values() and fits(radar, topic):
            own[radar] = topic
    any_radar = min(inputs)
    free = [topic for radar, topic in pairs if radar == any_radar and topic not in own.values()]
    merged = next(filter(is_named_merged, free), "") or next(filter(has_all_frames, free), "")
    return OldOutputs(dict(sorted(own.items())), merged)


def is_named_behind_the_radars(topic: str, twins: Collection[str]) -> bool:
    """Say whether the name is that of a converter, a merger, perception or another sensor."""
    if topic == _STOCK_MERGED or any(_is_named_own(twin, topic) for twin in twins):
        return True
    # Only detections are split into far and near. Here, those words name radars.
    behind = _FOREIGN_WORDS - {"far", "near"} | {"merged", "merger", "fleet"}
    return bool(NOT_RADAR.search(topic) or words(topic) & behind)


def is_another_adapters(
    topic: str, peers: list[str], twins: Collection[str], sample: Sample
) -> bool:
    """Say whether TrackedObjects are the only trace of a radar, and no output of the old chain.

    A converter's have the frames of one of `twins`, which are the drivers' topics and those with
    DetectedObjects. A merger's have the objects of all `peers`, which are the other radars.
    """
    lists = sample[topic]
    if not lists or not moves_with_vehicle(lists[0].frame_id) or _is_named_merged(peers, topic):
        return False
    if RADAR.search(topic) and len({entry.length for entry in lists}) == 1:
        return True  # Counts that never change may be equal by chance.
    is_merged = len(peers) > 1 and _concatenates(lists, [sample[peer] for peer in peers])
    return not is_merged and not any(_converts(lists, sample[twin]) for twin in twins)


def _is_named_merged(radars: Collection[str], topic: str) -> bool:
    if not radars or words(topic).isdisjoint(("radar", "radars", "fleet")):
        return False
    return words(topic) <= set.intersection(*map(words, radars)) | _MERGER_WORDS


def _is_named_own(radar: str, topic: str) -> bool:
    return words(topic) - _CONVERTER_WORDS == words(radar) - _CONVERTER_WORDS - _RADAR_WORDS


def _converts(output: list[SampledList], frames: list[SampledList]) -> bool:
    """Say whether each message has the stamp of a frame, and as many objects."""
    if not frames:
        return False
    known = {(frame.stamp, frame.length) for frame in frames}
    during = [entry for entry in output if frames[0].stamp <= entry.stamp <= frames[-1].stamp]
    return mostly([(entry.stamp, entry.length) in known for entry in during if entry.length])


def _concatenates(output: list[SampledList], radars: list[list[SampledList]]) -> bool:
    """Say whether each message has as many objects as the radars' recent frames together."""

    def recent_lengths(frames: list[SampledList], time: int) -> list[int]:
        end = bisect(frames, time, key=lambda frame: frame.time)
        return [frame.length for frame in frames[max(end - _RECENT, 0) : end]]

    verdicts = []
    for entry in output:
        recent = [recent_lengths(frames, entry.time) for frames in radars if frames]
        if all(recent) and (most := sum(map(max, recent))):
            verdicts.append(sum(map(min, recent)) <= entry.length <= most)
    return mostly(verdicts)

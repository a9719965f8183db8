"""Choose the old topics of a recording, compare them, and refuse what would prove nothing."""

from collections.abc import Sequence

from fleet_adapter.config import Vehicle
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare.comparison import Comparison
from fleet_adapter.tools.compare.outcomes import UNPLACED
from fleet_adapter.tools.summary import Summary
from fleet_adapter.tools.tracks.topics import (
    named_topics,
    object_topics,
    outputs_of,
    topics_on_offer,
)


def compare(recording: Recording, vehicle: Vehicle, names: Sequence[str] = ()) -> Comparison:
    """Without `names`, take the topics on the vehicle's own output names."""
    path = recording.path
    if names:
        old = named_topics(recording, names, vehicle)
    else:
        present = object_topics(recording, vehicle)
        old = [topic for topic in outputs_of(vehicle) if topic in present]
    if not any(recording.counts[topic.channel] for topic in old):
        where = ", ".join(names) or "the vehicle file's output names"
        raise BagError(
            f"{path} has no messages of the old chain on {where}. Name its topics with --old.",
            *topics_on_offer(recording),
        )
    comparison = Comparison(recording, vehicle, old)
    summary = Summary(comparison.replay)
    comparison.run()
    if not any(of.counters.converted.count for of in comparison.replay.manager.pipelines.values()):
        raise BagError(
            *summary.table().splitlines(), "Nothing was converted, so nothing can be compared."
        )
    for name, tally in comparison.tallies.items():
        if tally.undecodable and not tally.fates:
            raise BagError(f"The messages on {name} in {path} cannot be decoded.")
        if set(tally.fates) == {UNPLACED}:
            raise BagError(
                f"{name} is in {next(tally.unexplained()).frame_id}, and {path} has no transform "
                f"from there to {vehicle.ego.frame}. Record /tf, /tf_static and the odometry too."
            )
    return comparison

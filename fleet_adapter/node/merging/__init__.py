"""One list of the objects around the vehicle: filter, align, join, choose, identify."""

from fleet_adapter.node.merging.merger import MAX_MERGED, Merger
from fleet_adapter.node.merging.queue import RadarQueue

__all__ = ["MAX_MERGED", "Merger", "RadarQueue"]

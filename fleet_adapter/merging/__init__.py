"""One list of the objects around the vehicle: align, associate, identify, keep."""

from fleet_adapter.merging.feed import Feed
from fleet_adapter.merging.merger import MAX_MERGED, Merger

__all__ = ["MAX_MERGED", "Feed", "Merger"]

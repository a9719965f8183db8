"""One list of the objects around the vehicle: align, associate, choose, identify, keep."""

from fleet_adapter.node.merging.feed import Feed, HeldFrame
from fleet_adapter.node.merging.merger import MAX_MERGED, Merger

__all__ = ["MAX_MERGED", "Feed", "HeldFrame", "Merger"]

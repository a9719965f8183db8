"""Show the radars and what became of their objects, in RViz or Foxglove."""

from fleet_adapter.node.markers.output import Markers

__all__ = ["Markers"]

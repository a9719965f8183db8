"""Objects to the two output messages: the tuned path."""

from fleet_adapter.node.conversion.converter import convert

__all__ = ["convert"]

"""Objects to the two output messages: the tuned path."""

from fleet_adapter.conversion.messages import Messages

__all__ = ["Messages"]

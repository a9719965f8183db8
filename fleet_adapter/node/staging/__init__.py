"""The machinery of the per-frame path: reading, checking and converting on shared buffers.

A frame has too few objects for arithmetic to matter. The time goes into slicing and allocating
arrays, and into loading code, since the node sleeps between frames and wakes with cold caches.
So the arrays of a `Stage` are made once, a `Program` records the numpy calls on them once, and
each frame only replays those calls. What leaves a stage is a copy: bytes, or Objects.
"""

from fleet_adapter.node.staging.program import Program
from fleet_adapter.node.staging.stage import Stage, Workspace

__all__ = ["Program", "Stage", "Workspace"]

"""The machinery of the per-frame path: reading, checking and converting on shared buffers.

A node wakes with cold caches. Then each kind of step costs far more than repeating one, and
slicing, allocating and choosing cost more than the arithmetic. So this path replays a few kinds
of numpy calls on views that were bound once. What leaves it is a copy: bytes, or Objects.
"""

from fleet_adapter.staging.program import Program
from fleet_adapter.staging.stage import Stage, Workspace

__all__ = ["Program", "Stage", "Workspace"]

"""Write the decisions of one tick as the two merged messages."""

import numpy as np

from fleet_adapter.node.conversion import convert
from fleet_adapter.node.merging.output import Decision
from fleet_adapter.node.objects import Objects
from fleet_adapter.node.ports import Output
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.table import Array

_NOBODY = Output("", "", wanted=False)

Messages = list[tuple[Output, bytes]]


class MergedWriter:
    """Every pair is that of the detections and the tracks."""

    def __init__(self, ports: list[Output], frame_id: str, space: Workspace) -> None:
        self._ports, self._frame_id, self._space = ports, frame_id, space

    def messages(self, decisions: list[Decision], stamp: int) -> Messages:
        """Convert the objects of each output that is wanted, and those that both have only once."""
        (detections, tracks), (detected, tracked) = self._ports, decisions
        if detections.wanted and tracks.wanted and detected.groups is tracked.groups:
            return self._converted(tracked, self._ports, detected.published, stamp)
        messages = []
        if detections.wanted:
            messages += self._converted(detected, [detections, _NOBODY], None, stamp)
        if tracks.wanted:
            messages += self._converted(tracked, [_NOBODY, tracks], None, stamp)
        return messages

    def _converted(
        self, decision: Decision, ports: list[Output], detected: Array | None, stamp: int
    ) -> Messages:
        """`detected` are the detections, where they share the groups of the tracks' decision."""
        _, groups, _, needed, uuids = decision
        if not (groups and len(needed)):
            return [(port, header_at(stamp, self._frame_id, 0)) for port in ports]
        selections: tuple[Array | None, Array | None] = None, None
        if detected is not None and detected.tobytes() != needed.tobytes():
            is_needed = np.zeros(len(groups.passed), bool)
            is_needed[detected] = is_needed[needed] = True
            tracked, (needed,) = needed, is_needed.nonzero()
            selections = needed.searchsorted(detected), needed.searchsorted(tracked)
        values, own_uuids = groups.objects
        stage = self._space.staged(Objects(values, own_uuids if uuids is None else uuids), needed)
        return convert(stage, header_at(stamp, self._frame_id, len(needed)), ports, selections)

"""Convert frames of any radar, one at a time."""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial

from fleet_adapter.conversion.plan import Plan, Profile, Workspace
from fleet_adapter.wire.frame import Frame, pack_message

Sink = Callable[[bytes], object]

_PLANS_KEPT = 512


class Converter:
    """Runs the plan for each frame's shape. Radars share one, which keeps its memory warm."""

    def __init__(self) -> None:
        # NaN and infinity pass through and are counted. np.errstate would cost 15 µs a frame.
        warnings.filterwarnings("ignore", category=RuntimeWarning, module=__name__)
        self._space = Workspace()
        self._plan = lru_cache(_PLANS_KEPT)(partial(Plan, self._space))
        self._cleared_classes = self._cleared_count = 0

    def convert(
        self, frame: Frame, profile: Profile, detections: Sink, tracks: Sink
    ) -> tuple[bool, int]:
        """Send both outputs. Then return whether all was finite, and the impossible covariances."""
        if not frame.count:
            detections(frame.header)
            tracks(frame.header)
            return True, 0
        plan = self._plan(frame.count, frame.classes, frame.order, profile.declared)
        if frame.classes != self._cleared_classes or frame.count > self._cleared_count:
            plan.clear()
            self._cleared_classes, self._cleared_count = frame.classes, frame.count
        self._space.constants[:] = profile.constants
        frame.unpack_into(plan.radar)
        for function, arguments in plan.steps:
            function(*arguments)
        detections(pack_message(frame.header, plan.detections, frame.class_counts))
        tracks(pack_message(frame.header, plan.tracks, frame.class_counts))
        for function, arguments in plan.checks:
            function(*arguments)
        return 0 not in plan.finite.tobytes(), plan.impossible.tobytes().count(1)

"""Decide when to draw, and send the picture."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.ego.transform import IDENTITY
from fleet_adapter.node.events.report import Level, Report
from fleet_adapter.node.markers.array import WHITE, MarkerArray
from fleet_adapter.node.markers.objects import draw_fates, draw_frame
from fleet_adapter.node.markers.vehicle import draw_in_list, draw_mount, draw_zones, radar_colours
from fleet_adapter.node.merging import Merger
from fleet_adapter.node.merging.fates import Fates
from fleet_adapter.node.pipeline import Arrival, Pipeline
from fleet_adapter.node.ports import Output
from fleet_adapter.node.timing.clock import Clock

_BYTES_PER_SECOND = 1.8e6 / 8  # With the network's headers, this stays under 2 Mbit/s.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.09, 1.0  # s between two live pictures.
_STALE = 0.6  # s. An older frame is not drawn, and a later merged message is not waited for.


class Markers:
    """The `~/markers` output. While it is not wanted, nothing is observed, kept or drawn.

    Live, a larger picture is followed by a longer pause. For a recording, every tick is drawn.
    """

    def __init__(
        self, radars: Sequence[Pipeline], merger: Merger | None, ego: Ego, clock: Clock, live: bool
    ) -> None:
        self.output = Output("~/markers", "markers", on_demand=True, wanted=False)
        self.reports: Sequence[Report] = ()  # The manager's latest.
        self._radars, self._merger, self._live = radars, merger, live
        self._ego, self._clock = ego, clock
        self._colours = radar_colours([radar.name for radar in radars])
        self._frames: dict[str, Arrival] = {}  # Each radar's last, where there is no merger.
        self._observed: list[tuple[list[Any], object]] = (
            [(merger.observers, self._observe)]
            if merger
            else [(radar.observers, partial(self._keep, radar.name)) for radar in radars]
        )
        self._active = False
        self._now = -math.inf
        self._due = -math.inf  # When the next picture may be drawn.

    def tick(self, now: float) -> None:
        """Call this before the merger, at each of the manager's ticks."""
        if not (self.output.wanted or self._active):
            return
        self._now = now
        if self.output.wanted != self._active:
            self._active, self._due, self._frames = self.output.wanted, now, {}
            for observers, observe in self._observed:
                (observers.append if self._active else observers.remove)(observe)
        # A merger's pictures are drawn in `_observe`. If it sends nothing, the states still show.
        grace = _STALE + 1 / self._merger.settings.rate if self._merger else 0
        if self._active and now >= self._due + grace:
            self._draw(None)

    def _observe(self, fates: Fates) -> None:
        if fates.stamp is not None and self._now >= self._due:
            self._draw(fates)

    def _keep(self, radar: str, arrival: Arrival) -> None:
        self._frames[radar] = arrival

    def _draw(self, fates: Fates | None) -> None:
        self._due = self._now + _LONGEST_PAUSE  # In case this fails.
        stamp = (fates and fates.stamp) or max(round(self._clock.at(self._now) * 1e9), 0)
        array = MarkerArray(stamp, self._ego.frame)
        draw_zones(array, self._ego.zones.by_name)
        self._draw_radars(array, stamp)
        if fates:
            draw_fates(array, fates, self._colours)
        for radar, (_, arrived, _, frame, passed) in self._frames.items():
            if frame and self._now - arrived < _STALE:
                array.set_header(frame.stamp, frame.frame_id)
                objects = frame.objects if passed is None else frame.objects.select(passed)
                draw_frame(array, radar, objects, self._colours[radar])
        data = array.finish()
        pause = min(max(len(data) / _BYTES_PER_SECOND, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        self._due = self._now + (pause if self._live else 0)
        with suppress(RuntimeError):  # A picture that the middleware refuses is no fault.
            self.output.send(data)

    def _draw_radars(self, array: MarkerArray, stamp: int) -> None:
        statuses = {report.name: report.status for report in self.reports}
        without_mount = []
        for radar in self._radars:
            name, frame, mount = radar.name, radar.mount.frame, radar.mount.corrected()
            if not mount and frame and not (self._merger or radar.reader.needs_transforms):
                # The node does not read /tf_static here, so the viewer has to place the mount.
                mount = IDENTITY
                array.set_header(0, frame)
            if mount:
                draw_mount(array, name, statuses.get(name), mount, self._colours[name])
                array.set_header(stamp, self._ego.frame)
            else:
                without_mount.append(name)
        if self._merger and "merged" in statuses and statuses["merged"].level != Level.OK:
            without_mount.append("merged")
        for line, name in enumerate(without_mount):
            draw_in_list(array, name, statuses.get(name), line, self._colours.get(name, WHITE))

"""The whole node without ROS. A shell carries bytes and the time to it, and bytes from it."""

from time import perf_counter

from fleet_adapter.config import Vehicle
from fleet_adapter.node.batch import read_waiting_frames
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.events.report import PERIOD, Report
from fleet_adapter.node.health.merged import MergedReporter
from fleet_adapter.node.health.reporter import Context, RadarReporter
from fleet_adapter.node.markers import Markers
from fleet_adapter.node.merging import Merger
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Input, Publishers
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.reference import Reference
from fleet_adapter.node.timing.schedule import Schedule
from fleet_adapter.node.timing.stalls import HEARTBEAT, Stalls
from fleet_adapter.node.timing.stamps import Timing, judge_stamps
from fleet_adapter.node.watching.watch import Watch


class Manager:
    """Runs a pipeline for each enabled radar, and the merger, on one thread.

    Every `now` is in seconds on a steady clock. Several inputs may have the same topic.
    """

    def __init__(
        self, vehicle: Vehicle, publishers: Publishers, now: float, live: bool = False
    ) -> None:
        """`live` says that `now` is real time, so that the work can be too much for it."""
        self.vehicle, self._live = vehicle, live
        self.clock, self.ego, self._stalls = Clock(), Ego.of(vehicle), Stalls()
        self._reference = reference = Reference(self.clock, self.ego.motion.stamps)
        space = Workspace()
        self.pipelines = {
            radar.name: Pipeline(
                radar, self.ego, Timing(reference, self._stalls), space, bool(vehicle.merge)
            )
            for radar in vehicle.radars
            if radar.settings.enabled
        }
        radars = list(self.pipelines.values())
        self.inputs = [*self._ego_inputs(), *(port for radar in radars for port in radar.inputs)]
        # RadarTracks are dropped for want of a transform, where other frames wait for it.
        self.ego.tf_static.urgent = any(radar.reads_tracks for radar in radars)
        self.outputs = [port for radar in radars for port in radar.outputs]
        self.watch = Watch(radars if self.ego.odometry in self.inputs else [], self.ego)
        context = Context(publishers, self.ego, self.watch, reference, self._stalls, live)
        self.reporter = RadarReporter(radars, context, now)
        self.merger = None
        if vehicle.merge:
            feeds = [radar.feed for radar in radars if radar.feed]
            self.merger = Merger(vehicle.merge, feeds, self.ego, reference, space, now)
            self.outputs += self.merger.outputs
            for radar in radars:
                radar.may_wait = live  # Offline tools look at each frame as it comes.
            self._schedule = Schedule(vehicle.merge.rate, self.clock, now)
            self._merged_reporter = MergedReporter(self.merger, radars, context, now)
        self.markers = Markers(radars, self.merger, self.ego, self.clock, live)
        self.deadline = now  # When `tick` is due.
        self.lead = 0.0 if vehicle.merge else HEARTBEAT / 5  # s by which it may as well be early.
        self._next_report = now + PERIOD
        self._running = False

    def configure(self, vehicle: Vehicle) -> None:
        """Take over the live settings of the same vehicle."""
        self.vehicle = vehicle
        for radar in vehicle.radars:
            if (
                pipeline := self.pipelines.get(radar.name)
            ) and radar.settings is not pipeline.settings:
                pipeline.configure(radar.settings)
        if self.merger and vehicle.merge:
            self.merger.configure(vehicle.merge)

    def tick(self, now: float) -> list[Report]:
        """Do what is due, and return the reports if they are. An early call does no harm."""
        if self._running:
            self._stalls.note_tick(self.deadline, now)
        self._running = True
        self.deadline = now + HEARTBEAT
        self.markers.tick(now)
        if self.merger:
            read_waiting_frames(self.pipelines.values())
            if self.clock.simulated and self.ego.motion.stamps:
                self.clock.catch_up(self.ego.motion.stamps[-1])
            if self._schedule.due(now):
                self._merge(self.merger, now)
            self.deadline = min(self.deadline, self._schedule.deadline)
        # A report needs no tick of its own, but must not be late.
        if self._next_report > now + (self.deadline - now) / 2:
            return []
        self._next_report += PERIOD * (1 + max(now - self._next_report, 0) // PERIOD)
        self.markers.reports = reports = self.reports(now)
        return reports

    def choose_urgency(self) -> None:
        """Update each input's `urgent`. Call this now and then, after updating `wanted`."""
        for pipeline in self.pipelines.values():
            pipeline.choose_urgency()

    def resume(self) -> None:
        """Take the next tick as on time. A recording may have nothing for years."""
        self._running = False

    def reports(self, now: float) -> list[Report]:
        if self._live:
            workers: list[Pipeline | Merger] = [
                *self.pipelines.values(),
                *([self.merger] if self.merger else []),
            ]
            self._stalls.note_load(sum(of.counters.processing_seconds for of in workers), now)
        judge_stamps([radar.timing for radar in self.pipelines.values()], self._reference, now)
        self.watch.look(now)
        reports = self.reporter.reports(now)
        return [*reports, self._merged_reporter.report(now)] if self.merger else reports

    def _ego_inputs(self) -> list[Input]:
        """Subscribe only to what the vehicle file needs."""
        tracks = [radar.settings for radar in self.pipelines.values() if radar.reads_tracks]
        if self.vehicle.merge or any(settings.velocities == "relative" for settings in tracks):
            return [self.ego.tf_static, self.ego.odometry]
        return [self.ego.tf_static] if tracks else []

    def _merge(self, merger: Merger, now: float) -> None:
        started = perf_counter()
        try:
            merger.merge(now)
        except Exception as error:  # A fault of ours must not stop the radars' own outputs.
            merger.counters.crash(error, now)
            merger.forget()
        merger.counters.processing_seconds += perf_counter() - started

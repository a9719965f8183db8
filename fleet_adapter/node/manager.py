"""The whole node without ROS. A shell carries bytes and the time to it, and bytes from it."""

from collections.abc import Callable
from time import perf_counter

from fleet_adapter.config import Vehicle
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.events.counters import Faults
from fleet_adapter.node.events.report import PERIOD, Cause, Finding, Level, Report, Status
from fleet_adapter.node.health.merged import MergedReporter
from fleet_adapter.node.health.reporter import Context, RadarReporter
from fleet_adapter.node.markers.output import Markers
from fleet_adapter.node.merging import Merger
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Input, Publishers
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.timing.clock import Clock
from fleet_adapter.node.timing.stalls import HEARTBEAT, Stalls
from fleet_adapter.node.timing.stamps import Timing
from fleet_adapter.node.watching.watch import Watch

_ROUNDING = 1e-6  # s. A /clock that moves by one period at once must give a tick each time.


class Manager:
    """Runs a pipeline for each enabled radar, and the merger, on one thread.

    Every `now` is in seconds that never jump: see timing/clock.py. Inputs may share a topic.
    """

    def __init__(
        self, vehicle: Vehicle, publishers: Publishers, now: float, live: bool = False
    ) -> None:
        """`live` says that `now` is real time, so that the work can be too much for it."""
        self.vehicle, self._live = vehicle, live
        self.clock, self.ego, self._stalls = Clock(), Ego.of(vehicle), Stalls()
        space = Workspace()
        self.pipelines = {
            radar.name: Pipeline(
                radar, self.ego, Timing(self.clock, self._stalls), space, bool(vehicle.merge)
            )
            for radar in vehicle.radars
            if radar.settings.enabled
        }
        radars = list(self.pipelines.values())
        self.inputs = [*self._ego_inputs(), *(port for radar in radars for port in radar.inputs)]
        self.ego.tf_static.urgent = any(radar.reader.needs_transforms for radar in radars)
        self.outputs = [port for radar in radars for port in radar.outputs]
        self.watch = Watch(radars if self.ego.odometry in self.inputs else [], self.ego)
        context = Context(publishers, self.ego, self.watch, self.clock, self._stalls, live)
        self.reporter = RadarReporter(radars, context, now)
        self.merger = None
        if vehicle.merge:
            queues = [radar.queue for radar in radars if radar.queue]
            self.merger = Merger(vehicle.merge, queues, self.ego, self.clock, space, now)
            self.outputs += self.merger.outputs
            self._next_merge = now + self.merger.period
            self._merged_reporter = MergedReporter(self.merger, radars, context, now)
        self.markers = Markers(radars, self.merger, self.ego, self.clock, live)
        self.deadline = now  # When `tick` is due.
        self.lead = 0.0 if vehicle.merge else HEARTBEAT / 5  # s by which it may as well be early.
        self._next_report = now + PERIOD
        self._running = False
        self._own_faults = Faults()  # Of the health checks and the markers.

    def configure(self, vehicle: Vehicle) -> None:
        """Take over the live settings of the same vehicle. A first correction adds an input."""
        self.vehicle, self.ego.zones.by_name = vehicle, vehicle.ego.exclude
        for radar in vehicle.radars:
            pipeline = self.pipelines.get(radar.name)
            if pipeline and radar.settings is not pipeline.settings:
                pipeline.configure(radar.settings)
        self.inputs += [port for port in self._ego_inputs() if port not in self.inputs]
        if self.merger and vehicle.merge:
            self.merger.configure(vehicle.merge)

    def tick(self, now: float) -> list[Report]:
        """Do what is due, and return the reports if they are. An early call does no harm."""
        if self._running:
            self._stalls.note_tick(self.deadline + self.clock.resolution, now)
        self._running = True
        self.deadline = now + HEARTBEAT
        self._guarded(self.markers.tick, now)
        if merger := self.merger:
            if (late := now - self._next_merge) >= -_ROUNDING:
                due = self._next_merge if late < merger.period else now
                self._next_merge = due + merger.period
                self.merge(now)
            self.deadline = min(self.deadline, self._next_merge)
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
            self.ego.tf_static.urgent |= pipeline.reader.needs_transforms

    def resume(self) -> None:
        """Take the next tick as on time. A recording may have nothing for years."""
        self._running = False

    def merge(self, now: float) -> None:
        """Run the merger and its observers, whether or not a tick is due."""
        if merger := self.merger:
            started = perf_counter()
            self._guarded(merger.merge, now)
            merger.counters.processing_seconds += perf_counter() - started

    def reports(self, now: float) -> list[Report]:
        """Give every status. If the health code fails, each says so, and the outputs go on."""
        try:
            reports = self._reports(now)
            for report in reports:
                str(report.status.message)  # A finding is worded only now, which can fail too.
        except Exception as error:
            self._own_faults.crash(error, now)
            names = [*self.pipelines, *(["merged"] if self.merger else [])]
            reports = [Report(name, Status(Level.WARN, []), {}, False, []) for name in names]
        if (crashed := self._own_faults.crashed).last < now - PERIOD:
            return reports
        found = Finding(Cause.INTERNAL_ERROR, " beside the outputs: {error}", error=crashed.detail)
        warned = []
        for report in reports:
            status = Status(max(report.status.level, Level.WARN), [found, *report.status.findings])
            news = report.news + self._own_faults.new_tracebacks()
            warned.append(report._replace(status=status, news=news))
        return warned

    def _reports(self, now: float) -> list[Report]:
        if self._live and not self.clock.simulated:  # There an overload shows as a late tick.
            busy = sum(radar.counters.processing_seconds for radar in self.pipelines.values())
            busy += self.merger.counters.processing_seconds if self.merger else 0.0
            self._stalls.note_load(busy, now)
        self.watch.look(now)
        reports = self.reporter.reports(now)
        return [*reports, self._merged_reporter.report(now)] if self.merger else reports

    def _guarded(self, work: Callable[[float], None], now: float) -> None:
        """On a vehicle, what only looks on must not stop the node. At a desk its error shows."""
        try:
            work(now)
        except Exception as error:
            if not self._live:
                raise
            self._own_faults.crash(error, now)

    def _ego_inputs(self) -> list[Input]:
        """Subscribe only to what the vehicle file needs."""
        readers = [radar.reader for radar in self.pipelines.values()]
        if self.vehicle.merge or any(reader.is_relative for reader in readers):
            return [self.ego.tf_static, self.ego.odometry]
        return [self.ego.tf_static] if any(reader.needs_transforms for reader in readers) else []

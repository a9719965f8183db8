"""The whole node without ROS. A shell carries bytes and the time to it, and bytes from it."""

from fleet_adapter.config import Vehicle
from fleet_adapter.conversion.converter import Converter
from fleet_adapter.health.report import PERIOD, Report
from fleet_adapter.health.reporter import Reporter
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.ports import Clock, Publishers


class Manager:
    """Runs a pipeline for each enabled radar, on one thread.

    Every `now` is in seconds on a steady clock. Several inputs may have the same topic.
    """

    def __init__(self, vehicle: Vehicle, publishers: Publishers, now: float) -> None:
        converter = Converter()
        self.vehicle = vehicle
        self.clock = Clock()
        self.pipelines = {
            radar.name: Pipeline(radar, converter)
            for radar in vehicle.radars
            if radar.settings.enabled
        }
        self.inputs = [port for radar in self.pipelines.values() for port in radar.inputs]
        self.outputs = [port for radar in self.pipelines.values() for port in radar.outputs]
        self.deadline = now + PERIOD  # When `tick` is due.
        self._reporters = [Reporter(radar, publishers, now) for radar in self.pipelines.values()]

    def configure(self, vehicle: Vehicle) -> None:
        """Take over the live settings of the same vehicle."""
        self.vehicle = vehicle
        for radar in vehicle.radars:
            if (pipeline := self.pipelines.get(radar.name)) and radar.settings != pipeline.settings:
                pipeline.configure(radar.settings)

    def tick(self, now: float) -> list[Report]:
        """Do what is due, and return the reports if they are. An early call does no harm."""
        if now < self.deadline:
            return []
        self.deadline += PERIOD * (1 + (now - self.deadline) // PERIOD)
        for pipeline in self.pipelines.values():
            pipeline.radar_info.urgent = pipeline.latch.latched is None
        return self.reports(now)

    def reports(self, now: float) -> list[Report]:
        return [reporter.report(now) for reporter in self._reporters]

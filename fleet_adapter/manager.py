"""One pipeline for each enabled radar of a vehicle."""

from collections.abc import Iterable, Iterator

from fleet_adapter.config import Radar
from fleet_adapter.conversion.converter import Converter
from fleet_adapter.pipeline import Pipeline


class Manager:
    """Holds the pipelines. They share working memory, so one thread must run them all."""

    def __init__(self, radars: Iterable[Radar]) -> None:
        converter = Converter()
        self.pipelines = {
            radar.name: Pipeline(radar, converter) for radar in radars if radar.settings.enabled
        }

    def __iter__(self) -> Iterator[Pipeline]:
        return iter(self.pipelines.values())

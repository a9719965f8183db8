"""The vehicle file: its models, its loading and its error messages."""

from fleet_adapter.config.mistakes import ConfigError
from fleet_adapter.config.models import Settings
from fleet_adapter.config.names import NodeName
from fleet_adapter.config.vehicle import Radar, Vehicle, load_vehicle

__all__ = ["ConfigError", "NodeName", "Radar", "Settings", "Vehicle", "load_vehicle"]

"""The vehicle file: its models, its loading and its error messages."""

from fleet_adapter.config.keep import Keep, Limits
from fleet_adapter.config.loading import load_vehicle
from fleet_adapter.config.mistakes import ConfigError
from fleet_adapter.config.models import (
    DEFAULTED,
    CloudFields,
    Correction,
    EgoSettings,
    Merge,
    Settings,
    Zone,
)
from fleet_adapter.config.names import LABELS, TF_STATIC, NodeName
from fleet_adapter.config.vehicle import Radar, Vehicle

__all__ = [
    "DEFAULTED",
    "LABELS",
    "TF_STATIC",
    "CloudFields",
    "ConfigError",
    "Correction",
    "EgoSettings",
    "Keep",
    "Limits",
    "Merge",
    "NodeName",
    "Radar",
    "Settings",
    "Vehicle",
    "Zone",
    "load_vehicle",
]

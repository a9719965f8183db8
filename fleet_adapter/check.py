"""Show what a vehicle file means."""

from fleet_adapter.config import Radar
from fleet_adapter.config.parameters import flatten
from fleet_adapter.text import columns


def describe(radar: Radar) -> str:
    """List a radar's resolved topics and effective settings."""
    settings = radar.settings
    if not settings.enabled:
        return f"{radar.name}: disabled"
    rows = [
        (" ", name, value)
        for name, value in flatten(settings).items()
        if not name.startswith(("enabled", "classification_remap"))
    ]
    changed = [
        f"{old} -> {new}" for old, new in settings.classification_remap.items() if old != new
    ]
    rows.append((" ", "classification_remap", ", ".join(changed) or "none"))
    return f"{radar.name}:\n{columns(rows)}"

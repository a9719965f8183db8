"""Goes once health/reporter.py has its own."""

from fleet_adapter.config import DEFAULTED, Settings


def defaults(settings: Settings) -> dict[str, float]:
    return {name: getattr(settings, f"default_{name}") for name in DEFAULTED}

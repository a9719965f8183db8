"""Tell the user what the overrides at start have done."""

from collections import defaultdict

from fleet_adapter.config.parameters import parameters, split
from fleet_adapter.config.vehicle import Vehicle


def changes(vehicle: Vehicle) -> list[str]:
    """Give a line to each override that differs from the files, however many radars it reaches."""
    values, provenance = parameters(vehicle), vehicle.provenance
    reached: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    idle = {}
    for name, before in provenance.overridden.items():
        origin, (prefix, key) = provenance.origins[name], split(name)
        if name in values:
            shown = list(before) if isinstance(before, tuple) else before
            reached[f"{origin} sets {key} to {values[name]!r}"][repr(shown)].append(prefix)
        elif not prefix.startswith("radars."):
            idle[origin] = f"{origin} has no effect while {prefix}.enabled is false"
    return [
        f"{change}; the vehicle file gives "
        + " and ".join(f"{before} in {', '.join(where)}" for before, where in befores.items())
        for change, befores in reached.items()
    ] + list(idle.values())


def others(vehicle: Vehicle) -> list[str]:
    """Name the overrides that are taken for other nodes', in one line or none."""
    names = [name for name, meant in vehicle.provenance.ignored.items() if not meant]
    return [f"ignoring parameters of other nodes: {', '.join(names)}"] if names else []


def slips(vehicle: Vehicle) -> list[str]:
    """Warn of each ignored override that resembles a name of ours."""
    return [
        f"ignoring the parameter {name}; did you mean '{meant}'?"
        for name, meant in vehicle.provenance.ignored.items()
        if meant
    ]

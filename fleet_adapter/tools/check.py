"""Check vehicle files, and show what they mean and where each value comes from."""

import re
import sys
from collections.abc import Iterator

from fleet_adapter.config import LABELS, ConfigError, NodeName, Vehicle, load_vehicle, notes
from fleet_adapter.config.parameters import sections, settings
from fleet_adapter.config.params_files import ParamsFiles, vehicle_file
from fleet_adapter.config.section import Section, key_at
from fleet_adapter.config.text import columns, printable

# The settings that are shown only if they are not the default.
_RARE = re.compile(
    r"enabled|merged|max_lateral_speed|tf_static|correction\..+"
    r"|keep\.\w+\.(\w+_[xyz]|min_age|min_existence)"
)


def check_files(files: list[str], overlays: list[str], node: NodeName) -> bool:
    """Print the verdict on each file, and say whether all are valid."""
    overlay = ParamsFiles(overlays)
    overrides = overlay.parameters(node)
    if overlays and not overrides:
        _warn(
            f"the overlay has nothing for the node {node.expand('~')}, only for: "
            f"{', '.join(overlay.nodes) or 'none'}; see --name and --namespace"
        )
    failed = False
    for file in files or [vehicle_file(overrides)]:
        try:
            vehicle = load_vehicle(file, node, overrides)
        except ConfigError as error:
            print(error, file=sys.stderr)
            failed = True
        else:
            remarks = map(printable, notes.changes(vehicle) + notes.others(vehicle))
            print(f"{printable(file)}: OK", *describe(vehicle), *remarks, sep="\n", flush=True)
            for warning in notes.warnings(vehicle):
                _warn(warning)
    return not failed


def _warn(text: str) -> None:
    print(printable(f"warning: {text}"), file=sys.stderr)


def describe(vehicle: Vehicle) -> Iterator[str]:
    """List each section's resolved topics and effective settings."""
    origins = vehicle.provenance.origins
    in_use = {"ego": vehicle.needs_ego, "merge": vehicle.merge is not None}
    for prefix, section in sections(vehicle).items():
        written_at = {name: origins.get(f"{prefix}.{name}", "") for name in settings(section)}
        if not in_use.get(prefix, True) and not any(written_at.values()):
            continue
        title = prefix.removeprefix("radars.")
        if getattr(section, "enabled", True):
            yield f"{title}:\n{columns(list(_rows(section, written_at)))}"
        else:
            yield printable(f"{title}: disabled  {written_at['enabled']}")


def _rows(section: Section, written_at: dict[str, str]) -> Iterator[tuple[object, ...]]:
    """List each setting with its value and origin, but for defaults that would only be noise."""
    for name, value in settings(section).items():
        if _RARE.fullmatch(name):
            is_noise = value == key_at(type(section), tuple(name.split("."))).default
        elif name == "topics.radar_info":
            is_noise = getattr(section, "input", None) != "radar_objects"
        else:
            is_noise = name == f"classification_remap.{value}"
        # A sorter's file writes all of `keep`.
        if not is_noise or (written_at[name] and not name.startswith("keep.")):
            shown = _labels(value) if name.endswith(".labels") else _as_yaml(value)
            yield " ", name, shown, written_at[name]


def _as_yaml(value: object) -> object:
    return f"[{', '.join(map(str, map(_as_yaml, value)))}]" if isinstance(value, tuple) else value


def _labels(kept: tuple[str, ...]) -> str:
    """Name the labels that are kept or, if those are more, the ones that are not."""
    dropped = [label for label in LABELS if label not in kept]
    if len(kept) <= len(dropped):
        return ", ".join(kept)
    return f"all but {', '.join(dropped)}" if dropped else "all"

"""Settings under the dotted names of ROS parameters, and upstream's parameter files."""

from collections.abc import Iterator, Mapping
from typing import Any

from fleet_adapter.config.document import Document
from fleet_adapter.config.mistakes import KeyPath, Mistake, unknown
from fleet_adapter.config.models import Settings, Topics, keys, merge, validate


def flatten(settings: Settings) -> dict[str, Any]:
    """List the effective settings by dotted name."""
    flat: dict[str, Any] = {}
    for key, value in settings:
        if isinstance(value, Topics | dict):
            flat |= {f"{key}.{inner}": entry for inner, entry in dict(value).items()}
        elif key != "param_file":
            flat[key] = value
    return flat


def description(name: str) -> str:
    """Describe a setting, given its dotted name."""
    key, _, inner = name.partition(".")
    if key == "classification_remap":
        return f"The output label when the radar says {inner}."
    return (keys(Topics)[inner] if inner else keys(Settings)[key]).description


def validate_dotted(
    values: Mapping[str, Any], allowed: list[str]
) -> tuple[dict[str, Any], list[Mistake]]:
    """Check settings that have dotted names, by the rules of the vehicle file."""
    layer: dict[str, Any] = {}
    mistakes = []
    for name, value in values.items():
        key, dot, inner = name.partition(".")
        if key not in allowed:
            mistakes.append(Mistake((key,), unknown("key", key, allowed)))
            continue
        value = "" if value is None else value
        clean, wrong = validate(Settings, {key: {inner: value} if dot else value})
        mistakes += wrong
        for entry in clean.values():
            if isinstance(entry, dict):
                repeats = sorted(entry.keys() & layer.get(key, {}).keys())
                mistakes += [Mistake((key, repeat), "repeated key") for repeat in repeats]
                entry = layer.get(key, {}) | entry
            layer[key] = entry
    return layer, mistakes


PARAMETER_KEYS = [key for key in keys(Settings) if key != "param_file"]
UPSTREAM_KEYS = [key for key in keys(Settings) if key.startswith(("default_", "classification_"))]
LIVE_KEYS = [*UPSTREAM_KEYS, "timeout"]


def tune(settings: Settings, values: Mapping[str, Any]) -> tuple[Settings, list[Mistake]]:
    """Return the settings of a running radar with some changed, and the reasons to refuse that."""
    layer, mistakes = validate_dotted(values, PARAMETER_KEYS)
    before = flatten(settings)
    changed = merge(validate_dotted(before, PARAMETER_KEYS)[0], layer)
    for name, value in flatten(changed).items():
        if value != before[name] and name.partition(".")[0] not in LIVE_KEYS:
            mistakes.append(Mistake((name,), "cannot be changed while the node runs"))
    return changed, mistakes


def read_param_file(document: Document) -> dict[str, Any]:
    """Return the settings in one of upstream's parameter files, and note its mistakes there."""
    sections = list(_sections(document.data, ()))
    if len(sections) != 1:
        cause = f"must have one ros__parameters mapping, but has {len(sections)}"
        document.mistakes.append(Mistake((), cause))
        return {}
    [(path, values)] = sections
    values.pop("use_sim_time", None)
    layer, mistakes = validate_dotted(values, UPSTREAM_KEYS)
    document.mistakes += [Mistake(path + inner, cause) for inner, cause in mistakes]
    return layer


def _sections(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if isinstance(data, dict) and path[-1:] == ("ros__parameters",):
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _sections(value, (*path, key))

"""The keys of a vehicle file, each with its rule, its description and its built-in default."""

from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_type_hints

import pydantic

from fleet_adapter.config.compat import StrictModel, is_unknown_key, raised
from fleet_adapter.config.mistakes import InnerMistakes, Mistake, unknown
from fleet_adapter.config.rules import FILE, MAPPING, NUMBER, POSITIVE, REMAP, SWITCH, TOPIC, Rule
from fleet_adapter.wire.messages import LABELS

DEFAULT_REMAP = {
    **{label: label for label in LABELS},
    # Radars take far cars for bikes.
    **dict.fromkeys(("MOTORCYCLE", "BICYCLE"), "CAR"),
    **dict.fromkeys(("HAZARD", "OVER_DRIVABLE", "UNDER_DRIVABLE"), "UNKNOWN"),
}


class Key(NamedTuple):
    type: Any
    rule: Rule
    description: str


class Model(StrictModel):
    """A section of the file. Each field is `Annotated[type, rule, description]`."""

    @classmethod
    def check(cls, field: str, value: Any) -> Any:
        try:
            return keys(cls)[field].rule.check(value)
        except InnerMistakes:
            raise
        except ValueError as error:
            raise InnerMistakes([Mistake((), str(error))]) from None


@cache
def keys(model: type[Model]) -> dict[str, Key]:
    hints = get_type_hints(model, include_extras=True)
    return {name: Key(*get_args(hints[name])) for name in model.__annotations__}


class Topics(Model):
    objects: Annotated[str, TOPIC, "Input topic for RadarObjects."] = "~/{name}/input/objects"
    radar_info: Annotated[str, TOPIC, "Input topic for RadarInfo."] = "~/{name}/input/radar_info"
    detections: Annotated[str, TOPIC, "Output topic for DetectedObjects."] = (
        "~/{name}/output/detections"
    )
    tracks: Annotated[str, TOPIC, "Output topic for TrackedObjects."] = "~/{name}/output/tracks"


class Settings(Model):
    enabled: Annotated[bool, SWITCH, "Whether the radar is served."] = True
    topics: Annotated[Topics, MAPPING, "Topic names; {name} is the radar's name."] = Topics()
    param_file: Annotated[str, FILE, "A parameter file of upstream, relative to this file."] = ""
    timeout: Annotated[float, POSITIVE, "Silence in s after which the radar is reported."] = 1.0
    default_position_z: Annotated[float, NUMBER, "Position z in m, if not declared."] = 0.0
    default_velocity_z: Annotated[float, NUMBER, "Velocity z in m/s, if not declared."] = 0.0
    default_acceleration_z: Annotated[
        float, NUMBER, "Acceleration z in m/s^2, if not declared."
    ] = 0.0
    default_size_x: Annotated[float, POSITIVE, "Box length in m, if not declared."] = 5.0
    default_size_y: Annotated[float, POSITIVE, "Box width in m, if not declared."] = 2.0
    default_size_z: Annotated[float, POSITIVE, "Box height in m, if not declared."] = 2.0
    classification_remap: Annotated[
        dict[str, str], REMAP, "The output label for a label of the radar."
    ] = DEFAULT_REMAP


class TopLevel(Model):
    """The top level. Its sections are checked one by one, so that no mistake hides another."""

    common: Annotated[dict[str, Any], MAPPING, "Settings for every radar."] = {}
    radars: Annotated[dict[str, Any], MAPPING, "The radars by name, with their own settings."] = {}


def validate(model: type[Model], data: Any) -> tuple[dict[str, Any], list[Mistake]]:
    """Return the clean values of the keys that are written and right, and all mistakes."""
    try:
        data = MAPPING.check(data)
        return _written(model(**data), data), []
    except pydantic.ValidationError as failure:
        mistakes = [mistake for error in failure.errors() for mistake in _explain(model, error)]
    except ValueError as error:
        return {}, [Mistake((), str(error))]
    wrong = {mistake.path[0] for mistake in mistakes}
    return validate(model, {key: data[key] for key in data if key not in wrong})[0], mistakes


def _written(model: Model, data: dict[str, Any]) -> dict[str, Any]:
    values = {key: getattr(model, key) for key in data}
    return {
        key: _written(value, data[key] or {}) if isinstance(value, Model) else value
        for key, value in values.items()
    }


def _explain(model: type[Model], error: Any) -> list[Mistake]:
    path = tuple(error["loc"])
    if is_unknown_key(error):
        for parent in path[:-1]:
            model = keys(model)[parent].type
        return [Mistake(path, unknown("key", path[-1], keys(model)))]
    return [Mistake(path + inner.path, inner.cause) for inner in raised(error)["mistakes"]]


def merge(*layers: dict[str, Any]) -> Settings:
    """Lay clean values over the built-in defaults. Later wins, inside mappings too."""
    merged: dict[str, Any] = {"classification_remap": DEFAULT_REMAP}
    for layer in layers:
        for key, value in layer.items():
            merged[key] = {**merged.get(key, {}), **value} if isinstance(value, dict) else value
    return Settings(**merged)

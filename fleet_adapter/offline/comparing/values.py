"""Find the values in which two conversions of one object differ, and name the known causes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import Settings
from fleet_adapter.wire.messages import LABELS, ORIENTATION_UNAVAILABLE
from fleet_adapter.wire.object_list import ObjectList
from fleet_adapter.wire.table import Array

UNDOCUMENTED = "NOT DOCUMENTED"

_UNITS = {"velocity": " m/s", "heading": "°", "size": " m", "position z": " m"}
_KEPT_LABELS = [LABELS.index("BUS"), LABELS.index("TRAILER")]
_FLAGS = "has_position_covariance", "has_twist_covariance"
_COVARIANCES = "position covariance", "twist covariance", "acceleration covariance"


class Pairs(NamedTuple):
    """One frame's objects as the old chain sent them, and as this node did."""

    old: ObjectList
    converted: ObjectList  # In the radar's own output.
    published: ObjectList  # In the output that is compared, which may be the same.
    turn: complex  # From the frame of `converted` into that of `old`.
    settings: Settings  # The radar's.


class Difference(NamedTuple):
    value: str
    cause: str


def unit(difference: Difference) -> str:
    return _UNITS.get(difference.value, "")


def differences(pairs: list[Pairs]) -> Iterator[tuple[Difference, int, float]]:
    """Yield each difference with its number of objects and its largest size."""
    for value, gap, causes in _gaps(pairs):
        left = gap > 0
        if not left.any():
            continue
        for cause, applies in (*causes.items(), (UNDOCUMENTED, left)):
            if (explained := left & applies).any():
                yield Difference(value, cause), int(explained.sum()), float(gap[explained].max())
                left = left & ~explained


def _gaps(pairs: list[Pairs]) -> Iterator[tuple[str, Array, dict[str, Array]]]:
    """Yield each value with its gaps, which are 0 within rounding, and with its known causes."""
    *lists, turns, settings = zip(*pairs, strict=True)
    old, converted, published = map(ObjectList.joined, lists)
    counts = [len(of.old.values) for of in pairs]
    turn = np.repeat(turns, counts)
    tracks = np.repeat([of.input == "radar_tracks" for of in settings], counts)
    relative = tracks & np.repeat([of.velocities == "relative" for of in settings], counts)
    always = np.ones(len(turn), bool)

    def gap(name: str, ours: ObjectList = converted, other: ObjectList = old) -> Array:
        return _gap(other.quantity(name), ours.quantity(name))

    def by_merging(name: str) -> dict[str, Array]:
        return {
            "merging takes what is missing from another radar": gap(name, published, converted) > 0
        }

    def check(setting: str, where: Array = always) -> dict[str, Array]:
        return {f"{UNDOCUMENTED}: check {setting}": where}

    kept = ~tracks & (old.labels == 0) & np.isin(published.labels, _KEPT_LABELS)
    yield (
        "label",
        gap("label", published),
        by_merging("label") | {"BUS and TRAILER are kept": kept} | check("classification_remap"),
    )
    unmeasured = tracks & ~(old.quantity("size") > 0).all(axis=1)
    yield (
        "size",
        gap("size", published),
        by_merging("size")
        | {"a size of 0 takes the default": unmeasured}
        | check("default_size_*"),
    )
    if (old.quantity("position")[:, 2] != converted.quantity("position")[:, 2]).any():
        heights = (of.quantity("position")[:, 2:] for of in (old, converted))
        yield "position z", _gap(*heights) * (turn == 1), check("default_position_z", ~tracks)

    headings = old.headings, converted.headings * turn
    velocities = old.plane("twist") * headings[0], converted.plane("twist") * headings[1]
    velocity = abs(velocities[0] - velocities[1])
    velocity = np.where(velocity > 0.01 + 0.002 * abs(velocities[0]), velocity, 0)
    compensated = {"relative velocities get the vehicle's motion at the frame's stamp": relative}
    yield "velocity", velocity, compensated | check("velocities", tracks)
    angle = abs(np.angle(headings[0] / headings[1], deg=True))
    standing = tracks & (
        converted.quantity("orientation_availability")[:, 0] == ORIENTATION_UNAVAILABLE
    )
    no_heading = {"a standing object has no heading": standing}
    yield (
        "heading",
        angle * (angle > 0.5),
        no_heading | {"it follows the velocity": tracks},
    )
    yield "orientation_availability", gap("orientation_availability"), no_heading
    yield (
        "is_stationary",
        gap("is_stationary"),
        {
            "it goes by the speed over ground": tracks,
            "only STATIC counts as stationary": old.quantity("is_stationary")[:, 0] > 0,
        },
    )
    yield "acceleration", gap("acceleration"), {"absolute ones are passed on": tracks & ~relative}

    flags = [gap(name) for name in _FLAGS]
    unflagged = np.any([old.quantity(of) > converted.quantity(of) for of in _FLAGS], axis=(0, 2))
    yield (
        "covariance flags",
        np.maximum(*flags),
        {"they say whether variances were provided": tracks | unflagged},
    )
    yield (
        "has_position_covariance",
        gap("has_position_covariance", published, converted),
        {"merging clears it under 3 m/s, or without a covariance of the velocity": always},
    )
    turned = np.max([gap(name) for name in _COVARIANCES], axis=0) * tracks
    yield "covariances", turned, {"they turn with their vectors, and 1e6 is not provided": tracks}
    for name in _COVARIANCES:
        xx, xy, yy = old.quantity(name)[:, :3].T
        impossible = (xy * xy > xx * yy) | (xx < 0) | (yy < 0)
        yield (
            name,
            gap(name) * ~tracks,
            {"an impossible cross term or variance counts as 0": impossible},
        )
    yield "yaw rate", gap("yaw rate"), {}
    yield "existence probability", gap("existence probability"), {}
    yield (
        "UUID",
        (old.uuids != published.uuids).astype(float),
        {
            "an object keeps the UUID of the radar that saw it first": published.uuids
            != converted.uuids,
            "the topic's hash keeps radars apart": tracks,
        }
        | check("topics.objects, whose hash is in it"),
    )


def _gap(old: Array, ours: Array) -> Array:
    """Give each row's largest difference, or 0 if that is within the rounding of a float32."""
    if (old == ours).all():
        return np.zeros(len(old))
    old, ours = old.T.copy(), ours.T.copy()  # Numpy is slow along short rows.
    gaps = np.fmax(abs(old - ours), np.isfinite(old) != np.isfinite(ours)).max(axis=0)
    scale = np.where(np.isfinite(old), abs(old), 0).max(axis=0)
    return np.where(gaps > 1e-4 * (1 + scale), gaps, 0)

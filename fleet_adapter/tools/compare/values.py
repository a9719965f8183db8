"""Find the values in which two conversions of one object differ, and name the known causes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.conversion import convert
from fleet_adapter.node.objects import CLASS_COUNT, HAS_VARIANCES, PROBABILITIES, SIZES, Objects
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.ports import Output
from fleet_adapter.node.staging import Workspace
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.messages import ORIENTATION_UNAVAILABLE
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.ledger.object_list import TYPES, ObjectList, read_objects

UNITS = {"velocity": " m/s", "heading": "°", "size": " m", "position z": " m"}

_KEPT_LABELS = [LABELS.index("BUS"), LABELS.index("TRAILER")]
_FLAGS = "has_position_covariance", "has_twist_covariance"
_COVARIANCES = "position covariance", "twist covariance", "acceleration covariance"
_TURNED = "velocity", "heading", "yaw rate", "acceleration", *_COVARIANCES
_AT_ONCE = 256  # Objects that are written. Their bytes then fit in the processor's cache.


class Difference(NamedTuple):
    value: str
    cause: str  # Empty if none that is documented applies.
    setting: str = ""  # Then this is the one to check, if any.


class ValueDifferences:
    """How many objects differ in each way, and by how much at most."""

    def __init__(self, radars: list[Pipeline]) -> None:
        self.compared = 0
        self.counts: Counter[Difference] = Counter()
        self.largest: dict[Difference, float] = defaultdict(float)
        kinds = [(not of.latch, of.reader.is_relative, of.mount.is_corrected) for of in radars]
        self._kinds, self._space = np.array(kinds), Workspace()

    def add(
        self,
        kind: str,
        old: ObjectList,
        converted: Objects,
        published: Objects,
        turn: Array,
        radar: Array,
    ) -> None:
        """Take objects as the old chain, the radar's own output and the compared output have them.

        `turn` takes each from its frame in `converted` to that in `old`. `radar` is an index.
        """
        self.compared += len(radar)
        tracks, relative, corrected = self._kinds[radar].T
        ours = self._as_sent(kind, converted)
        gaps, causes = _conversion_gaps(old, ours, turn), _causes(old, ours, tracks, relative)
        settings = _settings_to_check(tracks)
        for value, gap in gaps.items():
            first = {"the radar's correction turns or mirrors it": corrected & (value in _TURNED)}
            self._note(value, gap, {**first, **causes.get(value, {})}, settings.get(value, {}))

        borrowed = {"merging takes what is missing from another radar": True}
        self._note("label", published.likeliest_labels() != converted.likeliest_labels(), borrowed)
        sizes = converted.values[SIZES].T, published.values[SIZES].T
        self._note("size", _largest_gap(*sizes), borrowed)
        if kind == "tracks":
            cause = "an object keeps the UUID of the radar that saw it first"
            self._note("UUID", published.uuids != converted.uuids, {cause: True})
        else:
            cause = "merging clears it under 3 m/s, or without a covariance of the velocity"
            is_cleared = published.values[HAS_VARIANCES] != converted.values[HAS_VARIANCES]
            self._note("has_position_covariance", is_cleared, {cause: True})

    def _as_sent(self, kind: str, objects: Objects) -> ObjectList:
        """Write objects as the node does, and read those messages."""
        outputs, messages = [Output("", of, wanted=of == kind) for of in TYPES], []
        even, count = Objects(objects.values.copy(), objects.uuids), len(objects.uuids)
        even.values[CLASS_COUNT] = len(even.values[PROBABILITIES])  # Uneven lists are slow to read.
        for which in np.split(np.arange(count), range(_AT_ONCE, count, _AT_ONCE)):
            stage, header = self._space.staged(even, which), header_at(0, "", len(which))
            ((_, data),) = convert(stage, header, outputs, (None, None))
            messages.append(read_objects(kind, data))
        return ObjectList.joined(messages)

    def _note(
        self,
        value: str,
        gaps: Array,
        causes: Mapping[str, Array | bool],
        settings: Mapping[str, Array | bool] = {},
    ) -> None:
        """Give each object with a gap the first cause that applies, or else a setting."""
        left = gaps > 0
        ways = {(cause, ""): applies for cause, applies in causes.items()}
        ways |= {("", setting): applies for setting, applies in {**settings, "": True}.items()}
        for way, applies in ways.items() if left.any() else ():
            if (explained := left & applies).any():
                key = Difference(value, *way)
                self.counts[key] += int(explained.sum())
                self.largest[key] = max(self.largest[key], float(gaps[explained].max()))
                left = left & ~explained


def _conversion_gaps(old: ObjectList, ours: ObjectList, turn: Array) -> dict[str, Array]:
    """Give each value's difference for each object, or 0 where there is none to speak of."""
    plain = "label", "size", "orientation_availability", "is_stationary", "acceleration", "yaw rate"
    gaps = {
        name: _largest_gap(old.quantity(name), ours.quantity(name))
        for name in (*plain, "existence probability", *_FLAGS, *_COVARIANCES)
    }
    heights = _largest_gap(*(of.quantity("position")[:, 2:] for of in (old, ours)))
    old_heading, our_heading = old.headings, ours.headings * turn
    velocity = old.plane("twist") * old_heading
    speed = abs(velocity - ours.plane("twist") * our_heading)
    angle = abs(np.angle(old_heading / our_heading, deg=True))
    return gaps | {
        "position z": heights * (turn == 1),
        "velocity": np.where(speed > 0.01 + 0.002 * abs(velocity), speed, 0),
        "heading": angle * (angle > 0.5),
        "UUID": old.uuids != ours.uuids,
    }


def _causes(
    old: ObjectList, ours: ObjectList, tracks: Array, relative: Array
) -> dict[str, Mapping[str, Array | bool]]:
    """Say for each value which objects each known cause applies to.

    `tracks` is true for those that did not come as RadarObjects.
    """
    has_none = ours.quantity("orientation_availability")[:, 0] == ORIENTATION_UNAVAILABLE
    standing = {"a standing object has no heading": tracks & has_none}
    is_kept = ~tracks & (old.labels == 0) & np.isin(ours.labels, _KEPT_LABELS)
    causes: dict[str, Mapping[str, Array | bool]] = {
        "label": {"BUS and TRAILER are kept": is_kept},
        "size": {"a size of 0 takes the default": tracks & ~(old.quantity("size") > 0).all(axis=1)},
        "velocity": {
            "the vehicle's motion at the frame's stamp is added to relative velocities": relative
        },
        "heading": {**standing, "it points along the velocity over ground": tracks},
        "orientation_availability": {**standing, "a moving object has a heading": tracks},
        "is_stationary": {
            "it goes by the speed over ground": tracks,
            "only STATIC counts as stationary": old.quantity("is_stationary")[:, 0] > 0,
        },
        "acceleration": {
            "with absolute velocities, the radar's acceleration is passed on": tracks & ~relative
        },
        "UUID": {"the topic's hash is added, so that two radars never share a UUID": tracks},
    }
    for flag in _FLAGS:
        is_cleared = (old.quantity(flag) > ours.quantity(flag))[:, 0]
        causes[flag] = {"it says whether variances were provided": tracks | is_cleared}
    for name in _COVARIANCES:
        xx, xy, yy = old.quantity(name)[:, :3].T
        is_impossible = (xy * xy > xx * yy) | (xx < 0) | (yy < 0)
        causes[name] = {
            "it is rotated with its vector, and a variance of 1e6 means none": tracks,
            "an impossible cross term or variance counts as 0": is_impossible,
        }
    return causes


def _settings_to_check(tracks: Array) -> dict[str, Mapping[str, Array | bool]]:
    return {
        "label": {"classification_remap": True},
        "size": {"default_size_*": True},
        "position z": {"default_position_z": ~tracks},
        "velocity": {"velocities": tracks},
        "UUID": {"topics.objects, whose hash is in it": True},
    }


def _largest_gap(old: Array, ours: Array) -> Array:
    """Give each row's largest difference, or 0 if that is within the rounding of a float32."""
    if (old == ours).all():
        return np.zeros(len(old))
    old, ours = old.T.copy(), ours.T.copy()  # Numpy is slow along short rows.
    gaps = np.fmax(abs(old - ours), np.isfinite(old) != np.isfinite(ours)).max(axis=0)
    scale = np.where(np.isfinite(old), abs(old), 0).max(axis=0)
    return np.where(gaps > 1e-4 * (1 + scale), gaps, 0)

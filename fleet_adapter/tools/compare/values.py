"""Find the values in which two conversions of one object differ, and name the known causes."""

from collections import Counter, defaultdict

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.wire.messages import ORIENTATION_UNAVAILABLE
from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.node.wire.table import Array

UNDOCUMENTED = "NOT DOCUMENTED"
UNITS = {"velocity": " m/s", "heading": "°", "size": " m", "position z": " m"}

_KEPT_LABELS = [LABELS.index("BUS"), LABELS.index("TRAILER")]
_FLAGS = "has_position_covariance", "has_twist_covariance"
_COVARIANCES = "position covariance", "twist covariance", "acceleration covariance"
_TURNED = "velocity", "heading", "yaw rate", "acceleration", "covariances", *_COVARIANCES
_BY_MERGING = "merging takes what is missing from another radar"
_CHECK = f"{UNDOCUMENTED}: check "


class ValueDifferences:
    """By value and cause: how many objects differ, and by how much at most."""

    def __init__(self) -> None:
        self.compared = 0
        self.counts: Counter[tuple[str, str]] = Counter()
        self.largest: dict[tuple[str, str], float] = defaultdict(float)

    def add(
        self,
        old: ObjectList,
        converted: ObjectList,
        published: ObjectList,
        turn: Array,
        radars: list[Pipeline],
        radar: Array,
    ) -> None:
        """Take objects as the old chain, the radar's own output and the compared output have them.

        `turn` takes each from its frame in `converted` to that in `old`. `radar` indexes `radars`.
        """
        self.compared += len(radar)
        kinds = [(not of.latch, of.reader.is_relative, of.mount.is_corrected) for of in radars]
        tracks, relative, self._corrected = np.array(kinds)[radar].T
        self._compare_description(old, converted, published, tracks)
        self._compare_motion(old, converted, turn, tracks, relative)
        self._compare_covariances(old, converted, published, tracks)
        for name in "yaw rate", "existence probability":
            self._note(name, _gap(name, old, converted), {})
        causes = {
            "an object keeps the UUID of the radar that saw it first": (
                published.uuids != converted.uuids
            ),
            "the topic's hash is added, so that two radars never share a UUID": tracks,
        }
        self._note(
            "UUID", old.uuids != published.uuids, causes, "topics.objects, whose hash is in it"
        )

    def _compare_description(
        self, old: ObjectList, converted: ObjectList, published: ObjectList, tracks: Array
    ) -> None:
        """`tracks` is true for the objects that did not come as RadarObjects, here and below."""
        causes = {
            _BY_MERGING: _gap("label", converted, published) > 0,
            "BUS and TRAILER are kept": (
                ~tracks & (old.labels == 0) & np.isin(published.labels, _KEPT_LABELS)
            ),
        }
        self._note("label", _gap("label", old, published), causes, "classification_remap")
        causes = {
            _BY_MERGING: _gap("size", converted, published) > 0,
            "a size of 0 takes the default": tracks & ~(old.quantity("size") > 0).all(axis=1),
        }
        self._note("size", _gap("size", old, published), causes, "default_size_*")

    def _compare_motion(
        self, old: ObjectList, converted: ObjectList, turn: Array, tracks: Array, relative: Array
    ) -> None:
        heights = _largest_gap(*(of.quantity("position")[:, 2:] for of in (old, converted)))
        self._note("position z", heights * (turn == 1), {_CHECK + "default_position_z": ~tracks})

        old_heading, our_heading = old.headings, converted.headings * turn
        old_velocity = old.plane("twist") * old_heading
        gap = abs(old_velocity - converted.plane("twist") * our_heading)
        causes = {
            "the vehicle's motion at the frame's stamp is added to relative velocities": relative,
            _CHECK + "velocities": tracks,
        }
        self._note("velocity", np.where(gap > 0.01 + 0.002 * abs(old_velocity), gap, 0), causes)

        angle = abs(np.angle(old_heading / our_heading, deg=True))
        availability = converted.quantity(name := "orientation_availability")[:, 0]
        causes = {
            "a standing object has no heading": tracks & (availability == ORIENTATION_UNAVAILABLE)
        }
        self._note(
            "heading",
            angle * (angle > 0.5),
            causes | {"it points along the velocity over ground": tracks},
        )
        causes |= {"a moving object has a heading": tracks}
        self._note(name, _gap(name, old, converted), causes)

        causes = {
            "it goes by the speed over ground": tracks,
            "only STATIC counts as stationary": old.quantity("is_stationary")[:, 0] > 0,
        }
        self._note("is_stationary", _gap("is_stationary", old, converted), causes)
        causes = {
            "with absolute velocities, the radar's acceleration is passed on": tracks & ~relative
        }
        self._note("acceleration", _gap("acceleration", old, converted), causes)

    def _compare_covariances(
        self, old: ObjectList, converted: ObjectList, published: ObjectList, tracks: Array
    ) -> None:
        gap = np.max([_gap(name, old, converted) for name in _FLAGS], axis=0)
        cleared = np.any([old.quantity(of) > converted.quantity(of) for of in _FLAGS], axis=(0, 2))
        causes = {"they say whether variances were provided": tracks | cleared}
        self._note("covariance flags", gap, causes)
        gap = _gap("has_position_covariance", converted, published)
        causes = {"merging clears it under 3 m/s, or without a covariance of the velocity": gap > 0}
        self._note("has_position_covariance", gap, causes)

        gaps = [_gap(name, old, converted) for name in _COVARIANCES]
        causes = {"they are rotated with their vectors, and a variance of 1e6 means none": tracks}
        self._note("covariances", np.max(gaps, axis=0) * tracks, causes)
        for name, gap in zip(_COVARIANCES, gaps, strict=True):
            xx, xy, yy = old.quantity(name)[:, :3].T
            impossible = (xy * xy > xx * yy) | (xx < 0) | (yy < 0)
            causes = {"an impossible cross term or variance counts as 0": impossible}
            self._note(name, gap * ~tracks, causes)

    def _note(self, value: str, gaps: Array, causes: dict[str, Array], setting: str = "") -> None:
        """Give each object with a gap the first cause that applies, or else name the `setting`."""
        if not (left := gaps > 0).any():
            return
        if value in _TURNED:
            causes = {"the radar's correction turns or mirrors it": self._corrected} | causes
        for cause, applies in (
            *causes.items(),
            (_CHECK + setting if setting else UNDOCUMENTED, left),
        ):
            if (explained := left & applies).any():
                key = value, cause
                self.counts[key] += int(explained.sum())
                self.largest[key] = max(self.largest[key], float(gaps[explained].max()))
                left = left & ~explained


def _gap(quantity: str, one: ObjectList, other: ObjectList) -> Array:
    return _largest_gap(one.quantity(quantity), other.quantity(quantity))


def _largest_gap(old: Array, ours: Array) -> Array:
    """Give each row's largest difference, or 0 if that is within the rounding of a float32."""
    if (old == ours).all():
        return np.zeros(len(old))
    old, ours = old.T.copy(), ours.T.copy()  # Numpy is slow along short rows.
    gaps = np.fmax(abs(old - ours), np.isfinite(old) != np.isfinite(ours)).max(axis=0)
    scale = np.where(np.isfinite(old), abs(old), 0).max(axis=0)
    return np.where(gaps > 1e-4 * (1 + scale), gaps, 0)

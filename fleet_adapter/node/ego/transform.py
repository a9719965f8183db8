"""A rigid transform in three dimensions, and what it does to objects."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fleet_adapter.node import objects as rows
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.table import Array

UNIT_TOLERANCE = 0.01  # Typed quaternions, such as 0.707, are rounded.
_FARTHEST = 1e9  # m


class Transform:
    """Takes a point from a child frame into its parent. A correction's may also mirror it."""

    def __init__(self, rotation: Array, translation: Array) -> None:
        self.rotation = rotation
        self.translation = translation
        self.position = complex(translation[0], translation[1])
        self._shifts, self._shift = bool(translation.any()), translation[:, np.newaxis]
        self._turns = not np.array_equal(rotation, np.eye(3))
        # Only xx, yy and xy are known, so their map is that of the rotation's part in the plane.
        (a, b), (c, d) = rotation[:2, :2].tolist()
        self._handedness = a * d - b * c
        self._covariances = np.array(
            [[a * a, b * b, 2 * a * b], [c * c, d * d, 2 * c * d], [a * c, b * d, a * d + b * c]]
        )

    @classmethod
    def decode(cls, transform: Any) -> "Transform":
        shift, quaternion = ([*transform[part].values()] for part in ("translation", "rotation"))
        length = math.hypot(*quaternion)
        if not abs(length - 1) <= UNIT_TOLERANCE:
            raise DecodeError(f"its quaternion has the length {length:.3g}, not 1")
        if not math.hypot(*shift) <= _FARTHEST:
            raise DecodeError(f"its translation is {math.hypot(*shift):.3g} m")
        return cls.of_quaternion(quaternion, shift)

    @classmethod
    def of_quaternion(cls, quaternion: Sequence[float], shift: Sequence[float]) -> "Transform":
        length = math.hypot(*quaternion)
        x, y, z, w = (entry / length for entry in quaternion)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return cls(np.eye(3) + 2 * cross @ (w * np.eye(3) + cross), np.array(shift))

    @property
    def yaw(self) -> float:
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    def after(self, first: "Transform") -> "Transform":
        shift = self.rotation @ first.translation + self.translation
        return Transform(self.rotation @ first.rotation, shift)

    def inverse(self) -> "Transform":
        return Transform(self.rotation.T, -self.rotation.T @ self.translation)

    def turn(self, vectors: Array) -> Array:
        """Rotate vectors that lie in the child's x-y plane, given as x + iy."""
        (a, b), (c, d) = self.rotation[:2, :2].tolist()
        turned: Array = vectors.real * complex(a, c) + vectors.imag * complex(b, d)
        return turned

    def move_vectors(self, values: Array) -> None:
        """Transform position, velocity and acceleration, with their covariances, in place."""
        if self._turns:
            vectors = values[rows.X : rows.XX].reshape(3, -1)[:, : rows.SIZE * values.shape[1]]
            moved, z = self.rotation.dot(vectors), vectors[2]
            if not math.isfinite(moved[0].dot(moved[0])):
                # A z that is NaN counts as 0 for x and y, and a level mount keeps x and y from z.
                known = np.where(np.isfinite(z), z, 0.0)
                moved[:2] = self.rotation[:2].dot([vectors[0], vectors[1], known])
                if not self.rotation[2, :2].any():
                    moved[2] = z * self.rotation[2, 2]
            vectors[...] = moved
            covariances = values[rows.XX : rows.YAW_VARIANCE].reshape(3, -1)
            covariances[...] = self._covariances.dot(covariances)
        if self._shifts:
            values[rows.X : rows.XX : rows.Y] += self._shift

    def move(self, values: Array) -> None:
        """Transform headings too. A mount that is upside down mirrors them and the yaw rates."""
        self.move_vectors(values)
        if self._turns:
            yaw = values[rows.YAW]
            x, y = self.rotation[:2, :2].dot((np.cos(yaw), np.sin(yaw)))
            np.arctan2(y, x, yaw)
            values[rows.YAW_RATE] *= self._handedness


IDENTITY = Transform(np.eye(3), np.zeros(3))

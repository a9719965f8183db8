"""The distance of a point from a box, by which the benchmarks match tracks to road users."""

import numpy as np


def distance_from_box(offset: np.ndarray, heading: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Give the distance from a box's outline, which is 0 inside it.

    `offset` is x + iy from the box's centre to the point, and `size` is length + i width.
    """
    in_box_frame = offset * np.exp(-1j * heading)
    along, across = abs(in_box_frame.real) - size.real / 2, abs(in_box_frame.imag) - size.imag / 2
    return np.hypot(np.maximum(along, 0), np.maximum(across, 0))

"""Write Objects as TrackedObjects and DetectedObjects."""

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.conversion.layouts import KINEMATIC_ROWS, WORD, layouts
from fleet_adapter.objects import Reading, turn
from fleet_adapter.wire.frame import header_at, pack_message
from fleet_adapter.wire.table import Array, Layout, Table


class Messages:
    """Both outputs of one reading. Zeros stand for all that is not written here: the bounding
    box's type, its empty footprint, and the covariances' other entries.
    """

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        values, uuids = reading.objects
        self._values = values
        self._of = of = layouts((len(values) - row.CLASSES) // 2)
        count = len(uuids)
        self._tracks = tracks = np.zeros((count, of.track.size // WORD), "<f8")
        if not count:
            return

        kinematics = values[:KINEMATIC_ROWS].copy()
        yaw = values[row.YAW]
        turn(kinematics, -yaw, first=row.VELOCITY)  # Into the object's frame. The pose stays.
        half_yaw = yaw * 0.5
        np.sin(half_yaw, kinematics[row.YAW])
        tracks.T[of.kinematics] = kinematics
        of.quaternion_w.view(tracks, count)[...] = np.cos(half_yaw)
        of.mirrored.view(tracks, count)[...] = kinematics[row.XY : row.XY + 3]

        of.uuid.view(tracks, count)[...] = uuids
        of.existence.view(tracks, count)[...] = values[row.EXISTENCE]
        of.heading_and_stationary.view(tracks, count)[...] = values[
            row.TRACK_HEADING : row.STATIONARY + 1
        ]
        of.class_count.view(tracks, count)[...] = values[row.CLASS_COUNT]
        of.labels.view(tracks, count)[...] = values[row.LABELS]
        of.probabilities.view(tracks, count)[...] = values[row.PROBABILITIES]

    def tracks(self, which: Array | None = None) -> bytes:
        """Write the message, of all objects or of those with these indices."""
        return self._pack(self._of.track, self._tracks, which)

    def detections(self, which: Array | None = None) -> bytes:
        of, tracks, values = self._of, self._tracks, self._values
        count = len(tracks)
        detections = np.zeros((count, of.detection.size // WORD), "<f8")
        if count:
            for in_track, in_detection in of.shared:
                detections[:, in_detection] = tracks[:, in_track]
            has_variances = values[row.HAS_VARIANCES : row.HAS_VARIANCES + row.ACCELERATION]
            of.has_covariances.view(detections, count)[...] = has_variances
            of.detection_heading.view(detections, count)[...] = values[row.DETECTION_HEADING]
            of.has_twist.view(detections, count)[...] = 1
        return self._pack(of.detection, detections, which)

    def _pack(self, layout: Layout, rows: Array, which: Array | None) -> bytes:
        classes = self._values[row.CLASS_COUNT]
        if which is not None and len(which) < len(rows):
            rows, classes = rows.take(which, axis=0), classes.take(which)
        header = header_at(self._reading.stamp, self._reading.frame_id, len(rows))
        if not len(rows):
            return header
        mixed = 1 in (classes < float(layout.classes)).tobytes()
        table = Table(layout, len(rows), rows.data.cast("B"))
        return pack_message(header, table, classes.astype(int).tolist() if mixed else None)

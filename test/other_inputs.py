"""Rewrite a recording of RadarTracks as the other input types, and play each to a manager."""

import tempfile
from itertools import takewhile
from pathlib import Path

import numpy as np
import yaml
from encoders import point_cloud, point_type, points

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire.cdr import read_header
from fleet_adapter.node.wire.frame import Frame
from fleet_adapter.node.wire.messages import POSE, RADAR_TRACK, TRACKED_OBJECT
from fleet_adapter.node.wire.table import layout
from fleet_adapter.simulation.encoding import Table
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording

_TRACK = layout(RADAR_TRACK, 0)
_POINT = point_type([("f8", "x y vx vy length width z"), ("u4", "id"), ("u2", "label")])
_CLOUD_KEYS = {
    "fields": {name: name for name in _POINT.names},
    "labels": {32001: "CAR", 32002: "TRUCK", 32007: "PEDESTRIAN"},
}


def play(vehicle, messages, own_tracks=None):
    """Return the manager and the merged messages by role. `own_tracks` gets the radars' own."""
    manager, start = Manager(vehicle, lambda _: [], 0.0), messages[0][0]
    manager.clock.set(start / 1e9, 0.0)
    sent = {port.role: [] for port in manager.merger.outputs}
    for port in manager.outputs:
        port.wanted = port.role in sent or (port.role == "tracks" and own_tracks is not None)
        port.send = sent[port.role].append if port.role in sent else own_tracks
    ports = {port.topic: port for port in manager.inputs}
    for time, topic, data in messages:
        now = (time - start) / 1e9
        while manager.deadline < now:
            manager.tick(manager.deadline)
        ports[topic].receive(data, now)
    return manager, sent


def rewritten(bag, config, seconds):
    """Return a vehicle and its messages, each as time, topic and bytes, for each input type."""
    vehicle, recording = load_vehicle(config), Recording(bag)
    ports = Manager(vehicle, lambda _: [], 0.0).inputs
    found = recording.read([Channel(port.topic, ROLES[port.role].type) for port in ports])
    found = takewhile(lambda message: message[1] < recording.start + seconds * 1e9, found)
    messages = [(time, channel.topic, data) for channel, time, data in found]
    topics = {radar.settings.topics.objects for radar in vehicle.radars}

    converted, clouds, tracked = [], [], []
    manager, _ = play(vehicle, messages, converted.append)
    by_header = {}
    for data in converted:
        by_header.setdefault(read_header(data)[0], []).append(data)
    for time, topic, data in messages:
        if topic not in topics:
            clouds.append((time, topic, data))
            tracked.append((time, topic, data))
            continue
        clouds.append((time, topic, _as_cloud(data)))
        stamp, frame_id, _ = read_header(data)
        if by_header.get(stamp):  # Else it was dropped for want of odometry.
            own = by_header[stamp].pop(0)
            tracked.append((time, topic, _in_frame(own, frame_id, manager.ego, _tracks(data))))
    return {
        "radar_tracks": (vehicle, messages),
        "point_cloud": (_with(config, input="point_cloud", **_CLOUD_KEYS), clouds),
        "tracked_objects": (_with(config, input="tracked_objects"), tracked),
    }


def _with(config, **keys):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "vehicle.yaml")
        file.write_text(yaml.safe_dump({"extends": str(config.resolve()), "common": keys}))
        return load_vehicle(file)


def _table(data, bare):
    return Table.of(Frame(data, bare))


def _tracks(data):
    return _table(data, _TRACK)


def _as_cloud(data):
    tracks, cloud = _tracks(data), np.zeros(0, _POINT)
    if tracks.rows:
        names = [f"{vector}.{axis}" for vector in ("position", "velocity", "size") for axis in "xy"]
        columns = dict(
            zip(_POINT.names, map(tracks.__getitem__, [*names, "position.z"]), strict=False)
        )
        ids = tracks.column("uuid.uuid.0", "u4")
        cloud = points(_POINT, **columns, id=ids, label=tracks["classification"])
    return point_cloud(*read_header(data)[:2], cloud)


def _in_frame(data, frame_id, ego: Ego, sent):
    """Take converted tracks back to the frame of an upright radar, with the driver's UUIDs."""
    stamp, table = read_header(data)[0], _table(data, layout(TRACKED_OBJECT, 0))
    if table.rows:
        table.column("object_id.uuid.0", "V16")[:] = sent.column("uuid.uuid.0", "V16")
        for axis in "xyz":
            table[f"{POSE}.pose.position.{axis}"][:] = sent[f"position.{axis}"]
        z, w = (table[f"{POSE}.pose.orientation.{axis}"] for axis in "zw")
        half_turn = (w + 1j * z) * np.exp(-0.5j * ego.mount(frame_id).yaw)
        z[:], w[:] = half_turn.imag, half_turn.real
    return table.message(stamp, frame_id)

"""Plant faults into a recorded drive with RadarTracks, as it goes through the node.

A plant takes a message's bytes and returns the changed ones, or None to lose the message. It
applies between two times, and is given the manager's mount and twist where it needs them.
"""

import cmath
import math
import zlib
from dataclasses import replace

import numpy as np

from fleet_adapter.config import Merge
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire import cdr
from fleet_adapter.node.wire.frame import Frame, header_at, pack_rows
from fleet_adapter.node.wire.messages import ODOMETRY, RADAR_TRACK
from fleet_adapter.node.wire.table import layout
from fleet_adapter.simulation.encoding import Table
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.replay import Replay

TRACK = layout(RADAR_TRACK, 0)


def _unpack(data):
    frame = Frame(data, TRACK)
    return frame, Table.of(frame)


def _pack(frame, table, kept=slice(None)):
    rows = np.frombuffer(table.bytes, f"V{TRACK.size}", table.rows)[kept]
    header = header_at(frame.stamp, frame.frame_id, len(rows))
    return pack_rows(header, TRACK, memoryview(rows.tobytes()))


def _on_tracks(change):
    """Make a plant of a function that changes a table in place, or returns which rows to keep."""

    def plant(data, ego):
        frame, table = _unpack(data)
        if not frame.count:
            return data
        kept = change(table, frame, ego)
        return _pack(frame, table, slice(None) if kept is None else kept)

    return plant


def frozen():
    first = []

    def plant(data, _):
        frame, table = _unpack(data)
        first[:] = first or [table]
        return _pack(frame, first[0])

    return plant


def blind(share=0.0):
    """Keep a share of the tracks, each for all its life."""

    def change(table, *_):
        uuids = table.column("uuid.uuid.0", "V16").tolist()
        return np.array([zlib.crc32(uuid) < share * 2**32 for uuid in uuids])

    return _on_tracks(change)


def short_range(metres=20.0):
    return _on_tracks(lambda table, *_: abs(table.xy("position")) < metres)


def turned(degrees):
    def change(table, *_):
        for vector in "position", "velocity":
            table.xy(vector)[:] *= cmath.rect(1, math.radians(degrees))

    return _on_tracks(change)


def misaligned(yaw_deg=0.0, delay=0.0, x=0.0, y=0.0, mirrored=False):
    """Plant the errors that this `correction` mends. The tracks must be in the radar's frame."""

    def plant(data, ego):
        frame, table = _unpack(data)
        frame.stamp += round(delay * 1e9)
        forward = cmath.rect(1, ego.mount(frame.frame_id).yaw)
        for name in ("position", "velocity") if frame.count else ():
            vector = table.xy(name)
            vector -= complex(x, y) / forward if name == "position" else 0
            vector *= cmath.rect(1, -math.radians(yaw_deg))
            vector[:] = vector.conj() if mirrored else vector
        return _pack(frame, table)

    return plant


def own_motion(times):
    """Add the vehicle's velocity so many times. With 1, relative velocities become absolute."""

    def change(table, frame, ego):
        mount, twist = ego.mounts.between(frame.frame_id, ego.frame), ego.motion.at(frame.stamp)
        if mount and twist:
            forward = cmath.rect(1, mount.yaw)
            position = mount.position + forward * table.xy("position")
            carried = complex(twist.x, twist.y) + 1j * twist.yaw_rate * position
            table.xy("velocity")[:] += times * carried / forward

    return _on_tracks(change)


def lost(share):
    return lambda data, _: None if zlib.crc32(data) < share * 2**32 else data


def _on_odometry(change):
    def plant(data, _):
        content = cdr.decode(ODOMETRY, data)
        change(content["pose"]["pose"], content["twist"]["twist"])
        return cdr.encode(ODOMETRY, content)

    return plant


def scaled_twist(part, factor):
    """`part` is "linear" or "angular"."""

    def change(_, twist):
        twist[part] = {axis: value * factor for axis, value in twist[part].items()}

    return _on_odometry(change)


def twist_on_the_map():
    def change(pose, twist):
        heading = 2 * math.atan2(pose["orientation"]["z"], pose["orientation"]["w"])
        velocity = complex(twist["linear"]["x"], twist["linear"]["y"]) * cmath.rect(1, heading)
        twist["linear"] |= {"x": velocity.real, "y": velocity.imag}

    return _on_odometry(change)


def shifted_pose(metres):
    def change(pose, _):
        pose["position"]["x"] += metres

    return _on_odometry(change)


def copy(bag, target, plants, start=0.0, end=math.inf):
    """Write the time from `start` to `end` to a new bag. `plants` are by topic."""
    source, ego = Recording(bag), Ego("base_link", "", "")
    roles = {role.type: name for name, role in ROLES.items()}
    channels = [channel for channel in source.counts if channel.type in roles]
    with new_bag(target, "mcap", {topic: roles[kind] for topic, kind in channels}) as write:
        for (topic, kind), time, data in source.read(channels):
            if roles[kind] == "tf_static":
                ego.tf_static.receive(data, 0.0)
                write(topic, max(time, source.start + round(start * 1e9)), data)
            elif start <= (time - source.start) / 1e9 < end:
                write(topic, time, plants[topic](data, ego) if topic in plants else data)
    return target


def replay(bag, vehicle, plants=None, start=0.0, end=math.inf):
    """Give the time and the reports of each tick. `plants` are by radar's name, or "odometry"."""
    run = Replay(Recording(bag), replace(vehicle, merge=Merge(rate=1)))
    manager, ticks = run.manager, {}
    for output in manager.outputs:
        output.wanted = False
    for name, plant in (plants or {}).items():
        port = manager.ego.odometry if name == "odometry" else manager.pipelines[name].frames

        def receive(data, now, *rest, plant=plant, receive=port.receive):
            if data := plant(data, manager.ego) if start <= now < end else data:
                receive(data, now, *rest)

        port.receive = receive
    run.on_status.append(lambda report, now: ticks.setdefault(now, []).append(report))
    for _ in run.run():
        pass
    return list(ticks.items())

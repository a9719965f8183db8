"""A stand-in for Autoware's adapters and mergers, for drives that are too long to keep recorded."""

import struct
from dataclasses import replace

from fleet_adapter.node.manager import Manager
from fleet_adapter.node.wire.cdr import ORIGIN
from fleet_adapter.node.wire.frame import header_at, stamp_of
from fleet_adapter.node.wire.messages import DETECTED_OBJECT, TRACKED_OBJECT
from fleet_adapter.node.wire.table import layout

OBJECT = {"detections": DETECTED_OBJECT, "tracks": TRACKED_OBJECT}
TICK, TIMEOUT = 5 * 10**7, 10**9  # ns
HEADER = len(header_at(0, "base_link", 0))


def roles(vehicle, drive):
    outputs = Manager(vehicle, lambda _: [], 0).outputs
    return drive.roles | {port.topic: port.role for port in outputs if port.role != "markers"}


def with_old_chain(vehicle, messages):
    """Yield topic, record time and content of a drive, and of the old chain on the vehicle's names.

    Each radar is converted at once. The mergers repeat the newest of each on a timer.
    """
    manager, sent, newest, due = (
        Manager(replace(vehicle, merge=None), lambda _: [], 0),
        [],
        {},
        None,
    )
    for port in manager.outputs:
        port.send = lambda data, port=port: sent.append((port, data))
    for time, topic, data in messages:
        due = due or time + TICK // 3
        while due < time:
            for kind, name in vehicle.merge.topics if vehicle.merge and newest else ():
                yield (
                    name,
                    due,
                    put_together(kind, [newest[of] for of in newest if of.role == kind]),
                )
            due += TICK
        yield topic, time, data
        for port in manager.inputs:
            if port.topic == topic:
                port.receive(data, time / 1e9)
        for port, output in sent:
            newest[port] = output
            yield port.topic, time + 1, output
        sent.clear()


def put_together(kind, messages):
    """Only a message's first object has padding after its classes, so that is moved."""
    stamp, bare = max(map(stamp_of, messages)), layout(OBJECT[kind], 0)
    count, lists = 0, []
    for data in messages:
        if len(data) > HEADER and stamp - stamp_of(data) < TIMEOUT:
            count += struct.unpack_from("<I", data, HEADER - 4)[0]
            (classes,) = struct.unpack_from(
                "<I", data, HEADER + bare.offset("classification.count")
            )
            head = HEADER + layout(OBJECT[kind], classes).head
            lists.append(
                data[HEADER:head] + data[head + (ORIGIN - head) % 8 :] if lists else data[HEADER:]
            )
    return header_at(stamp, "base_link", count) + b"".join(lists)

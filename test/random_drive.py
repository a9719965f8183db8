"""Seeded drives that aim at the merger's edges, and a manager that runs one for some subscribers.

Road users have speeds and ranges near the limits of KEEP. The radars disagree about their speeds
and classes, have any rate and delay, may keep a wrong clock, and pause. The odometry may be late.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from bench import EPOCH, about_z, ns, odometry, radar_tracks, track, transforms
from helpers import frame

from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ports import ROLES
from fleet_adapter.simulation.drivers import radar_info

SECONDS = 3
KEEP = {
    "detections": {"min_speed": 5.5, "min_range": 80, "by_label": {"PEDESTRIAN": {"min_speed": 0}}},
    "tracks": {"min_speed": 3, "min_range": 70, "min_age": 0.1},
}
RADARS = {"a": {}, "b": {"input": "radar_tracks", "velocities": "relative"}, "c": {}}
_LABELS = "CAR", "CAR", "PEDESTRIAN", "UNKNOWN", "TRUCK"


class Sent(NamedTuple):
    time: float
    topic: str
    role: str
    data: bytes

    @property
    def recorded(self):
        return self.topic, ROLES[self.role].type, ns(self.time), self.data


def vehicle_text(seed):
    keep = [KEEP, KEEP, {}, {"detections": KEEP["detections"]}][seed % 4]
    topics = {role: f"/{{name}}/{role}" for role in ("objects", "radar_info")}
    merge = {"keep": keep, "max_age": [0.25, 0.25, 1][seed % 3]}
    return f"merge: {merge}\ncommon: {{topics: {topics}}}\nradars: {RADARS}"


def drive(seed, clocks_off=(0, 0, 0, 0.14, 0.25, -0.2, -0.35, 37, -1000)):
    """Return the messages by time. `clocks_off` are the errors that a radar's clock may have."""
    random, count = np.random.default_rng(seed), 14
    places = random.choice([70, 80, 80, 95], count) * np.exp(1j * random.uniform(-0.1, 0.1, count))
    speeds = random.choice([0, 0.8, 3, 5.5, 5.5, 9], count) * random.choice([1, 1j], count)
    mount = transforms(("base_link", "b", (0, 0, 0), about_z(np.pi / 2)))
    sent = [Sent(0, "/tf_static", "tf_static", mount)]
    late = random.choice([0.005, 0.2])
    for time in np.arange(0.0007, SECONDS, 0.02).tolist():
        data = odometry(time - late, 4 + time + 0j, 0.02 * time)
        sent.append(Sent(time, "/localization/kinematic_state", "odometry", data))

    for name, settings in RADARS.items():
        if not settings:
            sent.append(Sent(0, f"/{name}/radar_info", "radar_info", radar_info(0, name)))
        rate, delay = random.choice([3, 5, 10, 13, 20, 25]), random.uniform(0.005, 0.09)
        off, pause = random.choice(clocks_off), random.uniform(0, SECONDS + 1)
        labels, variance = random.choice(_LABELS, count), random.choice([0.01, 0.1, 0.15])
        for time in np.arange(random.uniform(0.05, 0.2), SECONDS - 0.5, 1 / rate).tolist():
            if pause < time < pause + 0.8:
                continue
            (seen,) = (random.random(count) < 0.85).nonzero()
            noise, velocity_noise = random.normal(0, 0.25, (2, 2 * len(seen))).view(complex)
            position = places[seen] + (speeds[seen] - 4) * time + noise
            velocity, stamp = speeds[seen] + velocity_noise, time - delay + off
            if settings:  # In the frame of a radar that looks to the left.
                each = seen.tolist(), -1j * position, -1j * (velocity - 4 - time)
                role, data = "radar_tracks", radar_tracks(stamp, name, *map(track, *each))
            else:
                objects = {"position": position, "velocity": velocity, "label": labels[seen]}
                objects["variance"] = variance * random.uniform(0.7, 1.4, len(seen))
                role, data = "objects", frame(len(seen), ns(stamp), id=seen, **objects)
            sent.append(Sent(time, f"/{name}/objects", role, data))
    return sorted(sent, key=lambda message: message.time)


def run(
    vehicle,
    messages,
    is_wanted=lambda _port, _now: True,
    observer=None,
    resolution=0.0,
    started=0.0,
):
    """Return what each topic has sent by the tick's time. Subscribers change between ticks."""
    manager, sent = Manager(vehicle, lambda _: [], started, live=True), defaultdict(dict)
    manager.clock.set(EPOCH, 0.0)
    manager.clock.resolution, manager.deadline = resolution, 0.0
    ports, inputs = (
        [*manager.outputs, manager.markers.output],
        {of.topic: of for of in manager.inputs},
    )
    now = 0.0
    for port in ports:
        port.send = lambda data, port=port: sent[port.role].update({round(now, 6): data})
    if observer:
        manager.merger.observers.append(lambda fates: observer(round(now, 6), fates))
    for time, topic, _, data in [*messages, Sent(SECONDS, "", "", b"")]:
        while (now := manager.deadline) < time:
            for port in ports:
                port.wanted = is_wanted(port, now)
            manager.tick(now)
        if topic:
            inputs[topic].receive(data, now := time)
    assert not manager.merger.counters.crashed.count
    return sent

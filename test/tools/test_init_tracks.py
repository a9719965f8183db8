import cmath
import math

import pytest
from helpers import ROOT, cli, frame

pytest.importorskip("mcap", reason="bags need the pip extra `bags`")
from fleet_adapter.config import ConfigError
from fleet_adapter.node.wire.cdr import decode, encode
from fleet_adapter.node.wire.messages import ODOMETRY, RADAR_TRACK, RADAR_TRACKS, TF_MESSAGE
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.init.draft import draft

REAL = ROOT.parent / "shared/real"
TOPIC, STATE = "/radar/left/objects_raw", "/localization/kinematic_state"
# Positions and velocities on the map, as x + iy.
POSTS = [(complex(7.3 * n, 6 + n % 5), 0) for n in range(12)]
CONVOY = [(complex(15 + 19 * n, 3.5 * (n % 3)), 15) for n in range(6)]


def blank(kind, **fields):
    return decode(kind, b"\0\1\0\0" + bytes(1000)) | fields


def xyz(vector):
    return {"x": vector.real, "y": vector.imag, "z": 0}


def header(time, frame_id):
    return {"stamp": {"sec": time // 10**9, "nanosec": time % 10**9}, "frame_id": frame_id}


def drive(velocities, things=POSTS, speed=15, yaw=2.0, yaw_rate=0.0, seconds=6, state=STATE):
    """Yield topic, role, time and bytes of a drive on an arc, with a turned radar."""
    mount, turn = 3 + 1j, cmath.rect(1, yaw)
    rotation = {"x": 0, "y": 0, "z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
    link = {"header": header(0, "base_link"), "child_frame_id": "radar"}
    link["transform"] = {"translation": xyz(mount), "rotation": rotation}
    yield "/tf_static", "tf_static", 0, encode(TF_MESSAGE, {"transforms": [link]})
    for step in range(10 * seconds):
        t, time = step / 10, step * 10**8
        heading = cmath.rect(1, yaw_rate * t)
        place = speed * ((heading - 1) / (1j * yaw_rate) if yaw_rate else t)
        odometry = {"header": header(time, "map"), "child_frame_id": "base_link"}
        odometry["pose"] = blank("geometry_msgs/msg/PoseWithCovariance")
        twist = {"linear": xyz(speed), "angular": {"x": 0, "y": 0, "z": yaw_rate}}
        odometry["twist"] = {"twist": twist, "covariance": [0] * 36}
        yield state, "odometry", time, encode(ODOMETRY, odometry)
        tracks = []
        for start, velocity in things:
            at = (start + velocity * t - place) / heading
            own = (speed + 1j * yaw_rate * at) * (velocities == "relative")
            seen = xyz((at - mount) / turn), xyz((velocity / heading - own) / turn)
            uuid = {"uuid": [len(tracks), step % 256, *bytes(14)]}  # No id lasts.
            tracks.append(blank(RADAR_TRACK, uuid=uuid, position=seen[0], velocity=seen[1]))
        content = {"header": header(time, "radar"), "tracks": tracks}
        yield TOPIC, "radar_tracks", time, encode(RADAR_TRACKS, content)


@pytest.fixture
def record(tmp_path):
    def record(messages, silent=()):
        messages = list(messages)
        roles = dict(silent) | {topic: role for topic, role, *_ in messages}
        with new_bag(tmp_path / "in", "mcap", roles) as write:
            for topic, _, time, data in messages:
                write(topic, time, data)
        return Recording(tmp_path / "in")

    return record


@pytest.mark.parametrize("velocities", ["relative", "absolute"])
@pytest.mark.parametrize(
    "scene", [{}, {"things": CONVOY}, {"yaw_rate": 0.2}, {"speed": -3, "yaw": math.pi}]
)
def test_velocities_follow_from_the_drive(record, velocities, scene):
    drafted = draft(record(drive(velocities, **scene)))
    [radar] = drafted.vehicle().radars
    assert (radar.name, radar.settings.input) == ("left", "radar_tracks")
    assert radar.settings.velocities == velocities
    assert drafted.text().startswith(f"# left has {velocities} velocities: while driving")
    assert "ego" not in drafted.text()


@pytest.mark.parametrize(
    ("scene", "without", "cause"),
    [
        ({"speed": 0}, "", "slower than 2 m/s"),
        ({"things": []}, "", "too few objects"),
        ({"seconds": 1}, "", "fitted only"),
        ({}, STATE, "no odometry"),
        ({}, "/tf_static", "no transform between radar and base_link"),
    ],
)
def test_it_asks_where_the_bag_cannot_tell(record, scene, without, cause):
    drafted = draft(record(m for m in drive("relative", **scene) if m[0] != without))
    assert cause in drafted.notes[-1]
    with pytest.raises(ConfigError, match="velocities"):
        drafted.vehicle()
    assert drafted.vehicle(assume="absolute").radars[0].settings.velocities == "absolute"


def test_a_first_frame_before_the_odometry_is_not_given_as_the_cause(record):
    messages = (m for m in drive("relative", things=[]) if m[0] != STATE or m[2] > 0)
    assert "too few objects" in draft(record(messages)).notes[-1]


def test_it_stops_reading_once_it_knows(record, monkeypatch):
    recording, times = record(drive("relative", CONVOY, seconds=30)), []
    read = recording.read
    monkeypatch.setattr(recording, "read", lambda w: (times.append(m[1]) or m for m in read(w)))
    assert draft(recording).radars["left"]["velocities"] == "relative"
    assert times[-1] < 15e9


def test_mixed_vehicle_takes_radar_objects_where_a_radar_sends_both(record):
    messages = [
        ("/radar/front/radar_objects", "objects", 0, frame()),
        ("/radar/front/objects_raw", "radar_tracks", 0, b"unread"),
        ("radar/rear/radar_objects", "objects", 0, frame()),
        ("radar/rear/radar_info", "radar_info", 0, b"unread"),
        *drive("absolute", state="/odom"),
    ]
    vehicle = draft(record(messages, {"/radar/left/radar_objects": "objects"})).vehicle()
    assert vehicle.ego.odometry == "/odom"
    assert {r.name: (r.settings.input, r.settings.topics.objects) for r in vehicle.radars} == {
        "front": ("radar_objects", "/radar/front/radar_objects"),
        "left": ("radar_tracks", TOPIC),
        "rear": ("radar_objects", "/radar/rear/radar_objects"),
    }


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not beside the checkout")
@pytest.mark.parametrize(
    ("bag", "answer", "code"), [("rav4", "velocities: relative\n", 0), ("ars408", "cannot tell", 1)]
)
def test_real_radars(vehicle_file, bag, answer, code):
    text = cli("init", REAL / bag).stdout
    assert answer in text.replace("\n# ", " ")
    assert cli("check", vehicle_file(text)).returncode == code


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not beside the checkout")
@pytest.mark.parametrize("scene", ["0103", "1094"])
def test_five_real_radars_are_decided_in_the_clutter_of_a_town(scene):
    radars = draft(Recording(REAL / f"nuscenes/{scene}.mcap")).radars
    assert [keys["velocities"] for keys in radars.values()] == ["relative"] * 5

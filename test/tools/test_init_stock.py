"""`init` on bags that have all of the old chain's topics."""

import struct

import pytest
from bag_files import CASES, read, write_mcap

from fleet_adapter.node.wire.cdr import encode
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.messages import (
    DETECTED_OBJECTS,
    FIELDS,
    ODOMETRY,
    RADAR_TRACK,
    RADAR_TRACKS,
    TRACKED_OBJECTS,
)
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.transforms import DYNAMIC, STATIC
from fleet_adapter.tools.convert import convert
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.playback import Playback
from fleet_adapter.tools.summary import Summary
from tools.test_init_tracks import blank, header, xyz

TIMES = range(10**9, 2 * 10**9, 10**8)
FRONT, REAR = "/sensing/radar/front", "/sensing/radar/rear"
TRACK = blank(RADAR_TRACK)


def tracks(topic, speeds, late=0, frame_id="base_link"):
    """Each track lies as far ahead as it is fast to the side."""
    found = [TRACK | {"position": xyz(abs(v)), "velocity": xyz(1j * v)} for v in speeds]
    contents = ({"header": header(time + late, frame_id), "tracks": found} for time in TIMES)
    return [
        (topic, RADAR_TRACKS, time + late, encode(RADAR_TRACKS, content))
        for time, content in zip(TIMES, contents, strict=True)
    ]


def output(topic, count, late=0, kind=DETECTED_OBJECTS, frame_id="base_link"):
    """Only the header and the number of objects matter."""
    return [
        (
            topic,
            kind,
            time + late + 5,
            header_at(time + late, frame_id, count) + bytes(1100 * count),
        )
        for time in TIMES
    ]


@pytest.fixture
def drafted(tmp_path):
    def drafted(*topics):
        file = write_mcap(tmp_path / "a.mcap", [message for of in topics for message in of])
        return draft(Recording(file))

    return drafted


def settings(found):
    return {radar.name: radar.settings for radar in found.vehicle(assume="absolute").radars}


def test_stock_topics_are_one_radar_without_the_ghost(tmp_path):
    vehicle = draft(Recording(CASES / "stock_topics.mcap")).vehicle()
    [radar] = vehicle.radars
    assert (radar.name, radar.settings.max_lateral_speed) == ("front_center", 7)
    assert "No radar reads" not in convert(CASES / "stock_topics.mcap", tmp_path / "out", vehicle)

    def counts(bag, name):
        """The number of objects follows the frame id, which has its length before it."""
        lists = [data for topic, _, _, data in read(bag) if topic.endswith(name)]
        return [struct.unpack_from("<I", of, 16 + (of[12] + 3) // 4 * 4) for of in lists]

    ours, stock = counts(tmp_path / "out", "/detected_objects"), CASES / "stock_topics.mcap"
    assert ours == counts(stock, "/filtered_objects") != counts(stock, "/objects_raw")


@pytest.mark.parametrize(
    "names",
    [
        ("objects_raw", "filtered_objects", "noise_objects"),
        ("objects_raw", "filtered_objects", ""),
        ("objects_raw", "", "noise_objects"),
        ("everything", "good", "bad"),
        ("everything", "", "bad"),
    ],
)
@pytest.mark.parametrize(
    ("kept", "dropped", "limit"),
    [([0, -3], [12], 7), ([1, 2.2], [-3.4, 12], 3), ([0, 9.6], [10.5], 10), ([1, 8], [4], None)],
)
def test_the_limit_is_the_stock_one_unless_the_tracks_show_another(
    drafted, names, kept, dropped, limit
):
    speeds = kept + dropped, kept, dropped
    found = drafted(*(tracks(f"{FRONT}/{n}", v) for n, v in zip(names, speeds, strict=True) if n))
    assert settings(found)["front"].topics.objects == f"{FRONT}/{names[0]}"
    assert [keys.get("max_lateral_speed") for keys in found.radars.values()] == [limit]


def test_a_filter_that_dropped_nothing_has_the_stock_limit(drafted):
    found = drafted(*(tracks(f"{FRONT}/{n}", v) for n, v in [("a", [1]), ("ab", [1]), ("abc", [])]))
    assert [of.max_lateral_speed for of in settings(found).values()] == [7]


def test_without_the_drivers_topic_the_filter_stays(drafted):
    found = drafted(
        tracks(f"{FRONT}/filtered_objects", [1]), tracks(f"{FRONT}/noise_objects", [8, 9])
    )
    assert [of.topics.objects for of in settings(found).values()] == [f"{FRONT}/filtered_objects"]
    assert "the bag lacks its driver's topic" in " ".join(found.notes)


@pytest.mark.parametrize("speeds", [[], [1, 2], [3]])
def test_radars_in_step_stay_apart(drafted, speeds):
    found = drafted(tracks(f"{FRONT}/objects_raw", [1, 2]), tracks(f"{REAR}/objects_raw", speeds))
    assert list(found.radars) == ["front", "rear"]


RADARS = tracks(f"{FRONT}/objects_raw", [1, 2]) + tracks(f"{REAR}/objects_raw", [3, 4, 5], late=7)
PERCEPTION = "/perception/object_recognition"
BEHIND_THE_MERGERS = [
    *output(f"{PERCEPTION}/detection/radar/sorted_objects", 5, 7),
    *output(f"{PERCEPTION}/detection/radar/far_objects", 2),
    *output(f"{PERCEPTION}/detection/centerpoint/objects", 5, 33),
    *output(f"{PERCEPTION}/tracking/radar/tracked_objects", 5, 7, TRACKED_OBJECTS),
    *output(f"{PERCEPTION}/tracking/objects", 5, 7, TRACKED_OBJECTS),
    *output("/sensing/lidar/detected_objects", 5, 33),
    *output("/sensing/radar/fast_objects", 1, 7),
    *output("/sensing/radar/left/detected_objects", 4, 21),  # Its driver was not recorded.
]


@pytest.mark.parametrize(
    ("front", "rear", "merged"),
    [
        (
            f"{FRONT}/detected_objects",
            f"{REAR}/detected_objects",
            "/sensing/radar/detected_objects",
        ),
        (
            f"{FRONT}/adapter/output/detections",
            f"{REAR}/objects",
            "/fleet_adapter/merged/detections",
        ),
        ("/old/one", "/old/two", "/old/both"),
    ],
)
def test_outputs_take_the_old_names(drafted, front, rear, merged):
    old = output(front, 2) + output(rear, 3, 7) + output(merged, 5, 7)
    found = drafted(RADARS, old, BEHIND_THE_MERGERS)
    assert [of.topics.detections for of in settings(found).values()] == [front, rear]
    assert settings(found)["rear"].topics.tracks == f"{REAR}/tracked_objects"
    assert found.merged_topics == {"detections": merged}


def test_no_topic_behind_the_mergers_is_taken(drafted):
    found = drafted(RADARS, BEHIND_THE_MERGERS)
    assert found.vehicle(assume="absolute").merge is None
    assert settings(found)["front"].topics.detections == f"{FRONT}/detected_objects"


def test_the_old_chain_goes_before_a_trial_of_ours_and_is_no_second_publisher(drafted, tmp_path):
    old = output("/sensing/radar/tracked_objects", 5, 7, TRACKED_OBJECTS, "map")
    found = drafted(RADARS, old, output("/fleet_adapter/merged/tracks", 4, 7, TRACKED_OBJECTS))
    vehicle = found.vehicle(assume="absolute")
    assert (vehicle.merge.topics.tracks, vehicle.ego.frame) == (old[0][0], "base_link")
    assert "The merged tracks were in map, and will be in base_link." in found.notes
    recording = Recording(tmp_path / "a.mcap")
    recording.publishers[old[0][:2]] = 2  # As when both chains ran.
    playback = Playback(recording, None, rate=5)
    replay = playback.replay
    assert replay.manager.vehicle.merge.topics == vehicle.merge.topics
    summary = Summary(playback.replay)
    assert list(replay.run())
    assert old[0][0] not in summary.table()


def test_the_relay_of_a_single_radar_is_the_merged_output(drafted):
    old = output(f"{FRONT}/detected_objects", 2) + output("/sensing/radar/detected_objects", 2)
    found = drafted(tracks(f"{FRONT}/objects_raw", [1, 2]), old)
    assert found.merged_topics == {"detections": "/sensing/radar/detected_objects"}


def transforms(channel, *links):
    still = {"translation": xyz(1), "rotation": {"x": 0, "y": 0, "z": 0, "w": 1}}
    found = [
        {"header": header(0, parent), "child_frame_id": child, "transform": still}
        for parent, child in map(str.split, links)
    ]
    return [(*channel, TIMES[0], encode(channel.type, {"transforms": found}))]


@pytest.mark.parametrize(
    ("static", "dynamic", "child", "old", "frame"),
    [
        (["base_link radar"], [], "base_link", "", "base_link"),
        (["base_footprint base_link", "base_link radar"], [], "base_footprint", "", "base_link"),
        (["base_link rear_axle", "base_link radar"], [], "base_link", "rear_axle", "rear_axle"),
        (["chassis kit", "kit radar"], [], "chassis", "", "chassis"),
        (["chassis radar", "chassis gnss_link"], [], "gnss_link", "", "chassis"),
        (["chassis kit", "kit radar"], [], "", "", "chassis"),
        ([], ["map /ego", "/ego radar"], "", "map", "ego"),
        ([], [], "/bus/base_link", "", "bus/base_link"),
        ([], [], "", "", "base_link"),
    ],
)
def test_the_vehicles_frame_follows_from_odometry_and_tf(
    drafted, static, dynamic, child, old, frame
):
    state = {"header": header(TIMES[0], "odom"), "child_frame_id": child}
    state |= {part: blank(FIELDS[ODOMETRY][part]) for part in ("pose", "twist")}
    found = drafted(
        tracks(f"{FRONT}/objects_raw", [1], frame_id="radar"),
        transforms(STATIC, *static) + transforms(DYNAMIC, *dynamic),
        [("/odom", ODOMETRY, TIMES[0], encode(ODOMETRY, state))] if child else [],
        output(f"{FRONT}/detected_objects", 1, frame_id=old) if old else [],
    )
    assert found.vehicle(assume="absolute").ego.frame == frame

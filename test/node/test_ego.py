import math

import numpy as np
import pytest
from bench import about_z, ns, odometry, transforms

from fleet_adapter.node.ego import Ego, Unknown

STRAIGHT = about_z(0)


@pytest.fixture
def ego():
    ego = Ego("base_link", "/odometry", "/tf_static")
    ego.tf_static.receive(transforms(("base_link", "kit", (1, 0, 0), about_z(math.pi / 2))), 0)
    ego.tf_static.receive(transforms(("/kit", "radar", (2, 0, 3), STRAIGHT)), 0)
    return ego


def test_chains_go_up_and_down_the_tree_and_follow_changes(ego):
    assert ego.mount("radar").translation == pytest.approx([1, 2, 3])
    links = ("ground", "base_link", (0, 0, 1), STRAIGHT), ("ground", "mast", (5, 0, 0), STRAIGHT)
    ego.tf_static.receive(transforms(*links, ("kit", "radar", (4, 0, 3), STRAIGHT)), 0)
    assert ego.mount("/mast").translation == pytest.approx([5, 0, -1])
    assert (ego.mount("radar").position, ego.mount("radar").yaw) == pytest.approx(
        (1 + 4j, math.pi / 2)
    )
    with pytest.raises(Unknown, match="no transform between lidar and base_link"):
        ego.mount("lidar")


def test_a_long_chain_works(ego):
    links = [(f"f{n - 1}" if n else "base_link", f"f{n}", (1, 0, 0), STRAIGHT) for n in range(1000)]
    ego.tf_static.receive(transforms(*links), 0)
    assert ego.mount("f999").position == 1000


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (("radar", "kit", (0, 0, 0), STRAIGHT), "closes a loop"),
        (("radar", "base_link", (0, 0, 0), STRAIGHT), "closes a loop"),
        (("kit", "kit", (0, 0, 0), STRAIGHT), "closes a loop"),
        (("kit", "radar", (0, 0, 0), (0, 0, 0, 0)), "quaternion has the length 0"),
        (("kit", "radar", (0, 0, 0), (0, 0, 1, 1)), "quaternion has the length 1.41"),
        (("kit", "radar", (0, 0, 0), (0, 0, math.nan, 1)), "quaternion has the length nan"),
        (("kit", "radar", (math.inf, 0, 0), STRAIGHT), "translation is inf"),
    ],
)
def test_a_bad_transform_is_named_and_harms_no_other(ego, link, cause):
    ego.tf_static.receive(transforms(link, ("kit", "next", (0, 0, 0), (0, 0, 0.707, 0.707))), 0)
    [(event, finding)] = ego.faults()
    assert (event.count, cause in str(finding)) == (1, True)
    assert ego.mount("radar").translation == pytest.approx([1, 2, 3])
    assert ego.mount("next").rotation == pytest.approx(np.diag([-1, -1, 1]))


def test_cut_and_oversized_messages_are_counted(ego):
    link = "a", "b", (0, 0, 0), STRAIGHT
    for port, event, data in (
        (ego.odometry, ego.bad_odometry, odometry(0)),
        (ego.tf_static, ego.bad_transforms, transforms(link)),
    ):
        for length in range(len(data)):
            port.receive(data[:length], 0)
        assert event.count == len(data)
    ego.tf_static.receive(transforms(*[link] * 1001), 0)
    assert "over the limit" in ego.bad_transforms.detail
    ego.odometry.receive(odometry(0, complex(math.nan)), 0)
    with pytest.raises(Unknown, match=r"no odometry .* twist has the size nan"):
        ego.twist(ns(0))


@pytest.mark.parametrize("frame_id", ["", "map", "odom", "a_long_name"])
def test_odometry_is_matched_by_stamp_within_half_a_second(ego, frame_id):
    for seconds, speed in (1, 10), (1.2, 12), (5, 0):
        ego.odometry.receive(odometry(seconds, complex(speed), 0.1, frame_id=frame_id), 0)
    assert [ego.twist(ns(t)).x for t in (0.5, 1.05, 1.7, 4.9)] == pytest.approx([10, 10.5, 12, 0])
    for seconds in 0.49, 1.71, 5.51:
        with pytest.raises(Unknown, match="odometry is old"):
            ego.twist(ns(seconds))


def test_odometry_of_another_frame_is_brought_to_the_vehicles(ego):
    ego.odometry.receive(odometry(0, 0.5 - 10j, 0.5, child="kit"), 0)
    assert ego.twist(ns(0)) == pytest.approx((10, 0, 0, 0.5))

import pytest
from bag_files import draft_vehicle, write_bag
from codec import INFO, OBJECTS
from helpers import SYNTHETIC, frame

from fleet_adapter.config import load_vehicle
from fleet_adapter.simulation.drivers import radar_info
from fleet_adapter.tools.bags import BagError


@pytest.mark.parametrize(
    "radars",
    [
        {"front": ("/radar/front/objects", "/radar/front/info")},
        {"radar": ("/objects", "/info")},
        {"on": ("/r/on/objects", "/r/on/info"), "no": ("/r/no/objects", "/r/no/info")},
        {"a_objects": ("/r/a_objects", "/r/a_info"), "b_objects": ("/r/b_objects", "/r/b_info")},
        {"a": ("/r/a/objects", "/r/info"), "b": ("/r/b/objects", "/r/info")},
        {"front": ("/front/objects", "/front/info"), "front_left": ("/front_left/objects", None)},
    ],
)
def test_init_pairs_each_radar_with_its_own_radar_info(tmp_path, vehicle_file, radars):
    messages = [(info, INFO, 1, radar_info(0, "")) for _, info in radars.values() if info]
    messages += [(objects, OBJECTS, 2, frame()) for objects, _ in radars.values()]
    draft = draft_vehicle(write_bag(tmp_path / "in", messages))
    found = {
        radar.name: radar.settings.topics for radar in load_vehicle(vehicle_file(draft)).radars
    }
    assert {name: (topics.objects, topics.radar_info) for name, topics in found.items()} == {
        name: (objects, info or f"/{name}/radar_info") for name, (objects, info) in radars.items()
    }
    assert ("is a guess" in draft) == any(info is None for _, info in radars.values())


def test_init_without_radars_says_so(tmp_path):
    with pytest.raises(BagError, match="has no topic of type"):
        draft_vehicle(SYNTHETIC / "upstream_output")

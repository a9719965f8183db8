"""For each fault of the simulator: the level, the start of the message, and the topic it names."""

STAGED = {
    "no-publisher": (2, "no publisher", "objects"),
    "wrong-type": (2, "publisher of another type", "objects"),
    "no-info": (2, "no RadarInfo yet", "radar_info"),
    "incomplete-info": (2, "RadarInfo lacks acceleration_x, acceleration_y", "radar_info"),
    "broken-info": (2, "RadarInfo cannot be decoded", "radar_info"),
    "no-objects": (2, "RadarInfo arrives but no objects", "objects"),
    "stops": (2, "objects stopped", "objects"),
    "broken-frames": (2, "frames cannot be decoded", "objects"),
    "some-broken-frames": (1, "some frames cannot be decoded", "objects"),
    "nan": (1, "non-finite values", "objects"),
    "relative": (1, "radar declares relative dynamics", "radar_info"),
    "changed-info": (1, "RadarInfo declares other fields", "radar_info"),
}

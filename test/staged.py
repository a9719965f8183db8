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
    "clock-ahead": (1, "stamps are off", "objects"),
    "repeats": (1, "frames are repeated", "objects"),
    "missed-frames": (1, "frames are missed", "objects"),
    "two-publishers": (1, "two publishers", "objects"),
    "duplicate-ids": (1, "one id twice in a frame", "objects"),
    "bad-sizes": (1, "values out of range", "objects"),
    "bad-probabilities": (1, "values out of range", "objects"),
}

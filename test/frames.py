"""Random RadarObjects, made with the separate codec."""

import math

import numpy as np
from codec import OBJECTS, decode, encode, new, plain


def random_message(random, frame_id, class_counts, non_finite=0.0):
    def number(low=-50, high=50):
        if random.random() < non_finite:
            return random.choice([math.nan, math.inf, -math.inf])
        return float(np.float32(random.uniform(low, high)))

    def six():
        entries = [number(0, 4), number(-3, 3), number(), number(0, 4), number(), number()]
        return np.array(
            [random.choice([-1, -1, 0, -3]) if random.random() < 0.2 else e for e in entries],
            np.float32,
        )

    def radar_object(classes):
        return new(
            "RadarObject",
            random.getrandbits(32),
            random.getrandbits(16),
            random.randrange(5),
            random.randrange(5),
            new("Point", number(), number(), number()),
            *(new("Vector3", number(), number(), number()) for _ in range(3)),
            *(six() for _ in range(4)),
            *(number(-7, 7) for _ in range(5)),
            [
                new("RadarClassification", random.choice([*range(13), 255]), number(0, 1))
                for _ in range(classes)
            ],
        )

    stamp = new("Time", random.randrange(-(2**31), 2**31), random.randrange(10**9))
    objects = [radar_object(classes) for classes in class_counts]
    return new("RadarObjects", new("Header", stamp, frame_id), objects)


def dirty(message, little_endian):
    """Encode a message as Fast DDS may: any bits in the padding and options, and bytes after."""
    data = bytearray(encode(message, little_endian))
    end_of_id = 16 + len(message.header.frame_id.encode()) + 1
    padding = list(range(end_of_id, end_of_id + -end_of_id % 4))
    at = end_of_id + len(padding) + 4
    for entry in message.objects:
        if (at - 4) % 8:
            padding += range(at + 8, at + 12)
            at += 4
        at += 224
        for _ in entry.classifications:
            padding += range(at + 1, at + 4)
            at += 8
    for index in padding:
        assert data[index] == 0
        data[index] = 0xFF
    assert repr(plain(decode(bytes(data), OBJECTS))) == repr(plain(message))
    data[3] = 3
    return bytes(data) + b"\xff" * 7

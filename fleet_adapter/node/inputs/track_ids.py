"""Salt track ids with the radar's topic, so that two radars never give the same UUID."""

from hashlib import blake2s

_MULTIPLIER = 0xC6A4A7935BD1E995
_SEED = 0xC70F6907
_MODULUS = 2**64


def salt(topic: str) -> bytes:
    """Return the UUID that has a topic's hash in bytes 4 to 11, and zeros around it."""
    return (topic_hash(topic) << 32).to_bytes(16, "little")


def topic_hash(topic: str) -> int:
    """Hash a topic as 64-bit libstdc++ does (MurmurHash64A), which gives upstream's UUIDs."""
    data = topic.encode()
    state = _SEED ^ _multiply(len(data))
    for start in range(0, len(data), 8):
        chunk = data[start : start + 8]
        word = int.from_bytes(chunk, "little")
        if len(chunk) == 8:
            word = _multiply(_fold(_multiply(word)))
        state = _multiply(state ^ word)
    return _fold(_multiply(_fold(state)))


def _multiply(value: int) -> int:
    return value * _MULTIPLIER % _MODULUS


def _fold(value: int) -> int:
    return value ^ value >> 47


def radar_id(uuid: bytes) -> int:
    """Return the radar's own number for a track. Drivers put it first, where no salt reaches."""
    return int.from_bytes(uuid[:4], "little")


def variant(uuid: bytes, number: int) -> bytes:
    """Derive another UUID for each number but 0. It keeps the radar's own id."""
    return uuid[:4] + blake2s(b"%d" % number, key=uuid, digest_size=12).digest() if number else uuid

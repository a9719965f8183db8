"""Goes once manager.py no longer calls it."""


def read_waiting_frames(_radars: object) -> None:
    pass

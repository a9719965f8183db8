"""Publish through ROS's C library, so that another Python thread can run meanwhile.

rclpy's `publish` makes the same call, but holds Python's global interpreter lock (GIL) during it.
"""

import ctypes

_rcl = ctypes.CDLL("librcl.so")


class _SerializedMessage(ctypes.Structure):
    """rcl_serialized_message_t. Publishing does not use its allocator."""

    _fields_ = (
        ("buffer", ctypes.c_char_p),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", ctypes.c_void_p * 5),
    )


def publish_without_gil(publisher_address: int, data: bytes) -> None:
    message = _SerializedMessage(data, len(data), len(data))
    publisher = ctypes.c_void_p(publisher_address)
    if code := _rcl.rcl_publish_serialized_message(publisher, ctypes.byref(message), None):
        _rcl.rcutils_reset_error()
        raise RuntimeError(f"Failed to publish: rcl returned {code}")

"""Give Fast DDS a shared-memory segment that a frozen subscriber cannot fill.

A process sends everything through one segment, of 512 kB by default, and messages stay in it
until each local subscriber has read them. The same profile makes Fast DDS free each message that
leaves a history; by default it keeps room for the largest ever seen in every slot.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

_SEGMENT = 16 * 2**20  # Bytes.
_USERS_OWN = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)

# Neither form adds a network transport, so neither can widen a localhost-only setting.
_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors><transport_descriptor>
<transport_id>large</transport_id><type>SHM</type><segment_size>{segment}</segment_size>
</transport_descriptor></transport_descriptors>
<participant profile_name="fleet_adapter" is_default_profile="true">
<rtps>{rtps}<builtin>
<readerHistoryMemoryPolicy>PREALLOCATED_WITH_REALLOC</readerHistoryMemoryPolicy>
<writerHistoryMemoryPolicy>PREALLOCATED_WITH_REALLOC</writerHistoryMemoryPolicy>
</builtin></rtps></participant>
<data_writer profile_name="writer" is_default_profile="true">{endpoint}</data_writer>
<data_reader profile_name="reader" is_default_profile="true">{endpoint}</data_reader>
</profiles>"""
# But for DYNAMIC, these and the built-in policies are what ROS sets unless told to use the XML's.
_ENDPOINT = """<qos><data_sharing><kind>OFF</kind></data_sharing></qos>
<historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>"""
_USE_XML = "RMW_FASTRTPS_USE_QOS_FROM_XML"
_OWN_TRANSPORT = "<userTransports><transport_id>large</transport_id></userTransports>"
_BUILTIN_TRANSPORT = "<sendSocketBufferSize>{half}</sendSocketBufferSize>"


@contextmanager
def large_segment() -> Iterator[None]:
    """Hold this while ROS and the node start. A user's own profile is left alone."""
    segment = min(_SEGMENT, _free_shared_memory() // 4)  # Too large a one ends in SIGBUS.
    configured = any(map(os.environ.get, _USERS_OWN)) or any(Path().glob("DEFAULT_FAST*.xml"))
    if configured or segment < 2**20:
        yield
        return
    rtps = _OWN_TRANSPORT if _localhost_only() else _BUILTIN_TRANSPORT.format(half=segment // 2)
    with NamedTemporaryFile("w", prefix="fleet_adapter_", suffix=".xml", dir="/dev/shm") as file:
        file.write(_PROFILE.format(segment=segment, rtps=rtps, endpoint=_ENDPOINT))
        file.flush()
        names = dict.fromkeys(_USERS_OWN[:2], file.name)
        if not {_USE_XML, "RMW_FASTRTPS_PUBLICATION_MODE"} & os.environ.keys():
            names[_USE_XML] = "1"
        os.environ |= names
        try:
            yield
        finally:
            for name in names:
                del os.environ[name]


def _free_shared_memory() -> int:
    return shutil.disk_usage("/dev/shm").free if os.access("/dev/shm", os.W_OK) else 0


def _localhost_only() -> bool:
    """Say whether ROS replaces the built-in transports."""
    return (
        os.environ.get("ROS_LOCALHOST_ONLY") == "1"
        or os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    )

"""Configure Fast DDS so that no subscriber can take messages from another, and to save work.

- A process sends everything through one segment of shared memory, and a message stays there until
  each local subscriber has read it. A frozen subscriber fills the default 512 kB, so ours is large.
- UDP does not block, so a subscriber behind a slow link loses messages and stalls nobody.
- Each message that leaves a history is freed. By default, every slot would keep room for the
  largest message that it ever held.
- A writer ignores requests to send a whole message again for up to 0.25 s. With the default of 0,
  each message starts a timer that wakes another thread, which is a tenth of the cost of a frame.
  Lost fragments are still sent again at once.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

_SEGMENT = 16 * 2**20  # Bytes.
_DEFAULT_SEGMENT = 512 * 2**10
# For Fast DDS 2 and 3: the library, the variable that names a profile, and a tag that was renamed.
_VERSIONS = {
    "/libfastrtps.so": ("FASTRTPS_DEFAULT_PROFILES_FILE", "nackSupressionDuration"),
    "/libfastdds.so": ("FASTDDS_DEFAULT_PROFILES_FILE", "nack_supression_duration"),
}
# If one of these is set, the user has configured Fast DDS, and our profile is not used.
_USERS_OWN = (*(variable for variable, _ in _VERSIONS.values()), "FASTDDS_BUILTIN_TRANSPORTS")
_USE_XML = "RMW_FASTRTPS_USE_QOS_FROM_XML"

_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors>
<transport_descriptor><transport_id>shm</transport_id><type>SHM</type>
<segment_size>{segment}</segment_size></transport_descriptor>
<transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type>
<non_blocking_send>true</non_blocking_send></transport_descriptor>
</transport_descriptors>
<participant profile_name="fleet_adapter" is_default_profile="true">
<rtps>{transports}<builtin>
<readerHistoryMemoryPolicy>PREALLOCATED_WITH_REALLOC</readerHistoryMemoryPolicy>
<writerHistoryMemoryPolicy>PREALLOCATED_WITH_REALLOC</writerHistoryMemoryPolicy>
</builtin></rtps></participant>
<data_writer profile_name="writer" is_default_profile="true">{endpoint}
<times><{suppression}><sec>0</sec><nanosec>250000000</nanosec></{suppression}></times></data_writer>
<data_reader profile_name="reader" is_default_profile="true">{endpoint}</data_reader>
</profiles>"""
# With _USE_XML set, ROS leaves the memory policies and data sharing to the profile. So the profile
# repeats ROS's own choices, and changes only the endpoints' policy to DYNAMIC.
_ENDPOINT = """<qos><data_sharing><kind>OFF</kind></data_sharing></qos>
<historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>"""
_SHM_ONLY = "<userTransports><transport_id>shm</transport_id></userTransports>"
_SHM_AND_UDP = """<userTransports><transport_id>shm</transport_id><transport_id>udp</transport_id>
</userTransports><useBuiltinTransports>false</useBuiltinTransports>"""


@contextmanager
def own_profile() -> Iterator[None]:
    """Enter this once the middleware is loaded, and leave it when the node has all its topics."""
    loaded = Path("/proc/self/maps").read_text(errors="replace")
    version = next((names for library, names in _VERSIONS.items() if library in loaded), None)
    configured = any(map(os.environ.get, _USERS_OWN)) or any(Path().glob("DEFAULT_FAST*.xml"))
    segment = min(_SEGMENT, _free_shared_memory() // 4)  # Too large a one ends in SIGBUS.
    if not version or configured or segment < 2 * _DEFAULT_SEGMENT:
        yield
        return
    variable, suppression = version
    # Our UDP transport binds every interface. With any restriction, ROS must choose its own.
    transports = _SHM_AND_UDP if _network_is_unrestricted() else _SHM_ONLY
    parts = {"transports": transports, "endpoint": _ENDPOINT, "suppression": suppression}
    with NamedTemporaryFile("w", prefix="fleet_adapter_", suffix=".xml", dir="/dev/shm") as file:
        file.write(_PROFILE.format(segment=segment, **parts))
        file.flush()
        variables = {variable: file.name}
        if not {_USE_XML, "RMW_FASTRTPS_PUBLICATION_MODE"} & os.environ.keys():
            variables[_USE_XML] = "1"
        os.environ |= variables
        try:
            yield
        finally:
            for name in variables:
                del os.environ[name]


def _free_shared_memory() -> int:
    return shutil.disk_usage("/dev/shm").free if os.access("/dev/shm", os.W_OK) else 0


def _network_is_unrestricted() -> bool:
    localhost_only = os.environ.get("ROS_LOCALHOST_ONLY", "")
    discovery_range = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "")
    return localhost_only in ("", "0") and discovery_range in ("", "SUBNET", "SYSTEM_DEFAULT")

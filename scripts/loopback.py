"""Keep the DDS traffic of tests, demos and benchmarks on this machine and apart from all other."""

import os
import random
import socket
from pathlib import Path

_REACHES_OUT = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)
_claims = []


def _domains_with_leftovers() -> set[int]:
    """A killed process leaves ports in /dev/shm, on which another version of Fast DDS hangs."""
    ports = (file.name.rpartition("port")[2] for file in Path("/dev/shm").glob("fast*_port*"))
    return {(int(port) - 7400) // 250 for port in ports if port.isdigit()}  # As RTPS numbers them.


def isolate() -> None:
    """Move this process and its future children to a free domain with localhost discovery."""
    domains = [n for n in range(10, 100) if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    avoided = _domains_with_leftovers()
    for domain in sorted(random.sample(domains, len(domains)), key=avoided.__contains__):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0fleet_adapter-domain-{domain}")  # Held until this process ends.
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        del _claims[:-1]
        break
    else:
        raise RuntimeError("every ROS domain is taken")
    for name in _REACHES_OUT:
        os.environ.pop(name, None)
    os.environ |= {"ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    if os.environ.get("ROS_DISTRO", "humble") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"

"""Sending beside a link that carries almost nothing, in a network namespace of its own."""

import shutil
import socket
import subprocess
import sys

import pytest
from helpers import ROOT

UNSHARE = ["unshare", "--map-root-user", "--net"]
# Both ends of the link are in the namespace. Nobody has the viewer's address.
LINK = """
ip link set lo up
ip link add near type veth peer name far
ip address add {own}/{prefix} dev near {flags}
ip link set near up
ip link set far up
ip neighbour add {viewer} lladdr 02:00:00:00:00:02 dev near
tc qdisc add dev near root tbf rate 8kbit burst 2000 limit 10000000
exec "$@"
"""
NETWORKS = {
    "IPv4": {"own": "192.0.2.1", "viewer": "192.0.2.2", "prefix": 24, "flags": ""},
    "IPv6": {"own": "2001:db8::1", "viewer": "2001:db8::2", "prefix": 64, "flags": "nodad"},
}
DATAGRAM, COUNT = 14_000, 50  # Cyclone DDS splits a message into datagrams of about this size.


def send_as_cyclone_does(own, viewer, viewers, count):
    """Send three messages from one blocking socket, to the viewers and to this machine."""
    from fleet_adapter.node.ros import sockets

    family = socket.AF_INET6 if ":" in own else socket.AF_INET
    sender, local = (socket.socket(family, socket.SOCK_DGRAM) for _ in range(2))
    sender.bind((own, 0))
    local.bind(("", 7411))
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 212_992)
    sockets.SEND_BUFFER = 212_992  # Ubuntu's net.core.wmem_max.
    guard = sockets.Sockets("rmw_cyclonedds_cpp")
    assert list(guard.replaceable) == [sender.fileno()]
    for _ in range(10):  # Earlier traffic, which is still waiting.
        sender.sendto(bytes(DATAGRAM), (viewer, 7411))
    for _ in range(3):
        guard.make_room(count * DATAGRAM)
        assert guard.may_block(count * DATAGRAM)
        with guard.watched():
            for index in range(count):
                for address in *[viewer] * viewers, own:
                    sender.sendto(bytes([index]) * DATAGRAM, (address, 7411))
                assert local.recv(DATAGRAM) == bytes([index]) * DATAGRAM


@pytest.mark.parametrize(
    ("network", "viewers", "count"), [("IPv4", 1, COUNT), ("IPv6", 1, COUNT), ("IPv4", 10, 5)]
)
def test_message_that_overfills_the_send_buffer_does_not_wait(network, viewers, count):
    """A send that waited for this link would take minutes."""
    link = [*UNSHARE, "sh", "-ec", LINK.format(**NETWORKS[network]), "sh"]
    if not shutil.which("unshare") or subprocess.run([*link, "true"]).returncode:
        pytest.skip(f"needs unshare, user namespaces, iproute2 and {network}")
    arguments = NETWORKS[network]["own"], NETWORKS[network]["viewer"], viewers, count
    code = (
        f"import sys; sys.path[:0] = {[str(ROOT), str(ROOT / 'test')]}\n"
        f"from node import test_sockets; test_sockets.send_as_cyclone_does{arguments}"
    )
    subprocess.run([*link, sys.executable, "-c", code], check=True, timeout=60)

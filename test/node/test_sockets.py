"""Sockets beside a link that carries almost nothing, in a network namespace of its own."""

import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from helpers import ROOT

from fleet_adapter.node.ros import sockets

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


def bound(host, port=0):
    one = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    one.bind((host, port))
    one.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 212_992)
    return one


def protect():
    sockets.SEND_BUFFER = 212_992  # Ubuntu's net.core.wmem_max.
    return sockets.Sockets("rmw_cyclonedds_cpp")


def send_as_cyclone_does(own, viewer, viewers, count):
    """Send three messages from one blocking socket, to the viewers and to this machine."""
    sender, local = bound(own), bound("::" if ":" in own else "", 7411)
    guard = protect()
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
    assert guard.used


def listen_as_newer_cyclone_does(own, _viewer):
    """It sends from the sockets that listen. The last is that of `ManySocketsMode` many."""
    for addresses in (
        [("", 7410), ("", 7411)],
        [(own, 7410)],
        [(own, 7410), ("127.0.0.1", 7410)],
        [(own, 7410), ("127.0.0.1", 7410), ("", 0)],
    ):
        with ExitStack() as stack:
            for address in addresses:
                stack.enter_context(bound(*address))
            assert not protect().replaceable, addresses


def receive_on_the_sender(own, viewer, read):
    sender, local = bound(own), bound("", 7411)
    guard, address = protect(), sender.getsockname()
    local.sendto(b"reply", address)
    sender.recv(9, 0 if read else socket.MSG_PEEK)
    sender.sendto(bytes(DATAGRAM), (viewer, 7411))
    assert not guard.make_room(COUNT * DATAGRAM)
    assert sender.getsockname() == address


def beside_a_slow_link(function, *arguments, network="IPv4"):
    link = [*UNSHARE, "sh", "-ec", LINK.format(**NETWORKS[network]), "sh"]
    if not shutil.which("unshare") or subprocess.run([*link, "true"]).returncode:
        pytest.skip(f"needs unshare, user namespaces, iproute2 and {network}")
    arguments = NETWORKS[network]["own"], NETWORKS[network]["viewer"], *arguments
    code = (
        f"import sys; sys.path[:0] = {[str(ROOT), str(ROOT / 'test')]}\n"
        f"from node import test_sockets; test_sockets.{function.__name__}{arguments}"
    )
    subprocess.run([*link, sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.parametrize(
    ("network", "viewers", "count"), [("IPv4", 1, COUNT), ("IPv6", 1, COUNT), ("IPv4", 10, 5)]
)
def test_message_that_overfills_the_send_buffer_does_not_wait(network, viewers, count):
    """A send that waited for this link would take minutes."""
    beside_a_slow_link(send_as_cyclone_does, viewers, count, network=network)


def test_socket_that_is_bound_like_a_listener_is_left_alone():
    beside_a_slow_link(listen_as_newer_cyclone_does)


@pytest.mark.parametrize("read", [True, False])
def test_socket_at_which_anything_has_arrived_is_left_alone(read):
    beside_a_slow_link(receive_on_the_sender, read)

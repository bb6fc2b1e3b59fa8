"""On tcp without CurveZMQ, only the kernel's user, its starter and root can read its output."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import child_env, wait_until
from jupyter_client import BlockingKernelClient
from jupyter_client.connect import write_connection_file

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as other users")

OWNER, STARTER, STRANGER = 61001, 61002, 61003  # these need no accounts
# A subscriber's whole side of the conversation, sent without waiting for any answer.
SIGNATURE = b"\xff" + bytes(8) + b"\x7f"
SUBSCRIBE = b"\x00\x01\x01"
GREETING = SIGNATURE + b"\x03\x00" + b"NULL".ljust(52, b"\0")
READY = b"\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03SUB"
OLD_PROTOCOLS = [b"\x01\x00", SIGNATURE + b"\x01\x02\x00\x00" + SUBSCRIBE]


def as_user(uid):
    return {"user": uid, "group": uid, "extra_groups": []}


class Kernel:
    """Runs as OWNER, with root as its client."""

    def __init__(
        self, stack, public_cucell, ip="127.0.0.1", env=None, file_owner=OWNER, wrapper=()
    ):
        self.stack, self.ip = stack, ip
        home = stack.enter_context(tempfile.TemporaryDirectory())
        os.chmod(home, 0o755)
        os.chown(home, OWNER, OWNER)
        path, info = write_connection_file(f"{home}/kernel.json", ip="127.0.0.1", key=b"secret")
        Path(path).write_text(Path(path).read_text().replace("127.0.0.1", ip))
        os.chown(path, file_owner, OWNER)
        os.chmod(path, 0o640)
        self.port, self.log = info["iopub_port"], Path(home, "log")
        clean = {"SUDO_UID": None, "JPY_PARENT_PID": None, "CUCELL_CACHE_DIR": f"{home}/cache"}
        process = subprocess.Popen(
            [*wrapper, public_cucell, "kernel", "-f", path],
            cwd=home,
            # With no compiler to warm up, these kernels cost almost nothing.
            env=child_env({**clean, "CUCELL_NVCC": "/absent", "TMPDIR": home, **(env or {})}),
            stderr=stack.enter_context(self.log.open("w")),
            **({} if wrapper else as_user(OWNER)),
        )
        stack.callback(process.wait, 20)
        stack.callback(process.terminate)
        self.info = info
        wait_until(self._is_listening)

    def _is_listening(self):
        with contextlib.suppress(OSError), socket.create_connection((self.ip, self.port)):
            return True

    def connect(self, uid, ip=None, device=None):
        ip = ip or self.ip
        os.seteuid(uid)  # a socket belongs to the user who makes it
        try:
            client = socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET)
        finally:
            os.seteuid(0)
        self.stack.enter_context(client).settimeout(20)
        if device:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device)
        client.connect((ip, self.port))
        return client

    def admits(self, uid, **options):
        return b"iopub_welcome" in subscribe(self.connect(uid, **options))


def read_until(client, marker):
    """All that arrives before `marker` has, or the connection ends."""
    received = b""
    with contextlib.suppress(ConnectionError):
        while marker not in received and (more := client.recv(1 << 16)):
            received += more
    return received


def subscribe(client):
    with contextlib.suppress(ConnectionError):
        client.sendall(GREETING + READY)
        if b"READY" in read_until(client, b"READY"):
            client.sendall(SUBSCRIBE)
    return read_until(client, b"iopub_welcome")


@pytest.fixture
def launch(public_cucell):
    with contextlib.ExitStack() as stack:
        yield lambda **options: Kernel(stack, public_cucell, **options)


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True


@pytest.mark.parametrize(
    ("listen", "options"),
    [
        ("127.0.0.1", {}),
        ("127.0.0.2", {}),
        ("127.0.0.1", {"ip": "::ffff:127.0.0.1"}),
        ("::ffff:127.0.0.1", {"ip": "127.0.0.1"}),
        ("::1", {}),
        # sock_diag does not find these, so the answer comes from /proc, as under gVisor.
        ("127.0.0.1", {"device": b"lo"}),
        ("127.0.0.1", {"device": b"lo", "ip": "::ffff:127.0.0.1"}),
        ("::1", {"device": b"lo"}),
    ],
    ids=str,
)
def test_only_the_owner_and_root_are_admitted(launch, listen, options):
    if ":" in listen + options.get("ip", "") and not has_ipv6():
        pytest.skip("needs IPv6")
    kernel = launch(ip=listen)
    users = (STRANGER, OWNER, STRANGER, 0)
    assert [kernel.admits(uid, **options) for uid in users] == [False, True, False, True]
    assert kernel.log.read_text().count(f"refused output to user {STRANGER}") == 1


@pytest.mark.parametrize("sign", ["sudo", "client", "parent", "connection file"])
def test_the_starter_is_admitted(launch, sign):
    become_owner = ["setpriv", f"--reuid={OWNER}", f"--regid={OWNER}", "--clear-groups"]
    # Like su: the real user is the starter, and the effective one is root.
    stay = '"$@" & trap "kill $!; wait" TERM; wait'
    like_su = ["setpriv", f"--ruid={STARTER}", "bash", "-pc", stay, "-", *become_owner]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **as_user(STARTER)) as client:
        options = {
            "sudo": {"env": {"SUDO_UID": STARTER}},
            "client": {"env": {"JPY_PARENT_PID": client.pid}},
            "parent": {"wrapper": like_su},
            "connection file": {"file_owner": STARTER},
        }
        kernel = launch(**options[sign])
        assert [kernel.admits(uid) for uid in (STARTER, OWNER, STRANGER)] == [True, True, False]


@pytest.mark.sanitized
def test_a_stranger_gets_nothing_of_what_is_being_published(launch):
    kernel = launch()
    owner = kernel.connect(OWNER)
    assert b"iopub_welcome" in subscribe(owner)
    client = BlockingKernelClient()
    client.load_connection_info(kernel.info)
    client.start_channels(iopub=False, stdin=False, hb=False, control=False)
    kernel.stack.callback(client.stop_channels)
    client.kernel_info(reply=True, timeout=20)

    strangers = []
    for opening in [GREETING + READY + SUBSCRIBE, *OLD_PROTOCOLS] * 30:
        client.kernel_info()  # each publishes two messages
        strangers.append(kernel.connect(STRANGER))
        with contextlib.suppress(ConnectionError):
            strangers[-1].sendall(opening)
    client.execute("!echo $((6 * 7))nd secret")

    assert b"42nd secret" in read_until(owner, b"42nd secret")
    for stranger in strangers:
        assert len(read_until(stranger, b"<IDS|MSG>")) <= len(GREETING)

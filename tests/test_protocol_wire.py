"""Transports, signatures, and messages that are not as they should be."""

import functools
import json
import random

import pytest
import zmq
from harness import UNPREPARED

pytestmark = pytest.mark.sanitized

CURVE = {
    "transport_encryption": "required",
    "spec": {"metadata": {"supported_encryption": ["curve"]}},
}


@pytest.fixture
def start(start):
    return functools.partial(start, env=UNPREPARED)


@pytest.fixture
def logged(start, tmp_path):
    """A kernel, and a function that gives its log."""
    log = tmp_path / "log"
    with log.open("w") as stream:
        return start(stderr=stream), log.read_text


def frames_of(kernel, code):
    message = kernel.client.session.msg("execute_request", {"code": code})
    return kernel.client.session.serialize(message)


def signed(kernel, *parts):
    return [b"<IDS|MSG>", kernel.client.session.sign(list(parts)), *parts]


def send(kernel, frames):
    kernel.client.shell_channel.socket.send_multipart(frames)


@pytest.mark.parametrize("options", [{}, CURVE], ids=["plain", "curve"])
@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_transports(start, transport, options):
    kernel = start(transport=transport, **options)
    assert kernel.run("!echo hello").stdout == "hello\n"
    assert kernel.ask("kernel_info_request", channel="control")["status"] == "ok"
    with kernel.manager.connect_hb() as heartbeat:
        heartbeat.send(b"ping")
        assert heartbeat.poll(10_000) and heartbeat.recv() == b"ping"


@pytest.mark.parametrize("channel", ["shell", "control", "stdin", "iopub", "hb"])
def test_curve_admits_no_plain_client(start, channel):
    info = start(transport="tcp", **CURVE).manager.get_connection_info()
    kind = zmq.SUB if channel == "iopub" else zmq.DEALER
    with zmq.Context() as context, context.socket(kind) as socket:
        outcomes = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        with socket.get_monitor_socket(outcomes) as monitor:
            socket.connect(f"tcp://127.0.0.1:{info[channel + '_port']}")
            assert monitor.poll(10_000)
            assert int.from_bytes(monitor.recv()[:2], "little") == zmq.EVENT_DISCONNECTED
            socket.disable_monitor()


def test_heartbeat_while_busy(kernel):
    kernel.wait_for_output(kernel.send("!echo started; sleep 100"), "started")
    with kernel.manager.connect_hb() as heartbeat:
        heartbeat.send(b"ping")
        assert heartbeat.poll(10_000) and heartbeat.recv() == b"ping"


@pytest.mark.parametrize("signing", [{"key": b""}, {"signature_scheme": "hmac-sha512"}])
def test_other_ways_to_sign(start, signing):
    assert start(signing=signing).run("!echo hello").stdout == "hello\n"


def test_extra_arguments_are_tolerated(start):
    assert start(arguments=["--debug", "notebook.ipynb"]).run("").status == "ok"


@pytest.mark.parametrize("signature", [b"", b"0" * 64])
def test_a_wrong_signature_is_dropped(logged, signature):
    kernel, log = logged
    frames = frames_of(kernel, "!touch ran")
    send(kernel, [frames[0], signature, *frames[2:]])
    assert kernel.run("").status == "ok"
    assert not (kernel.folder / "ran").exists()
    assert "signature" in log()


def test_a_replay_is_dropped(logged):
    kernel, log = logged
    frames = frames_of(kernel, "!echo once >> ran")
    send(kernel, frames)
    send(kernel, frames)
    assert kernel.run("").status == "ok"
    assert (kernel.folder / "ran").read_text() == "once\n"
    assert "replay" in log()


def test_malformed_messages_are_dropped(logged):
    kernel, log = logged
    header = frames_of(kernel, "")[2]
    noise = random.Random(1)
    malformed = [
        [b""],
        frames_of(kernel, "")[:-1],
        signed(kernel, b"{}", b"{}", b"{}", b"{}"),
        signed(kernel, header, b"{}", b"{}", b"[1]"),
        signed(kernel, header, b"{}", b"{}", b"[" * 100_000),
        *(signed(kernel, *(noise.randbytes(30) for _ in range(4))) for _ in range(100)),
    ]
    for frames in malformed:
        send(kernel, frames)
    assert kernel.run("").execution_count == 1
    assert log().count("dropped a message") == len(malformed)


def test_an_unknown_request_is_logged(logged):
    kernel, log = logged
    kernel.post("dance_request")
    assert kernel.run("").status == "ok"
    assert "dance_request" in log()


def test_half_a_surrogate_pair_is_replaced(kernel):
    _, _, header, *_ = frames_of(kernel, "")
    send(kernel, signed(kernel, header, b"{}", b"{}", rb'{"code": "!echo a\ud83db"}'))
    assert kernel.collect(json.loads(header)["msg_id"]).stdout == "a\ufffdb\n"


@pytest.mark.parametrize("kind", ["execute_request", "complete_request"])
def test_an_oversized_request_is_refused(kernel, kind):
    reply = kernel.ask(kind, code="x" * (17 << 20))
    assert (reply["status"], reply["ename"]) == ("error", "LimitError")
    assert "16 MiB" in reply["evalue"]
    assert kernel.run("").status == "ok"


@pytest.mark.parametrize(
    ("connection", "message"),
    [
        ("{", "Cannot read the connection file"),
        ('{"key": ""}', "no shell_port"),
        ('{"key": "", "transport": "ipc", "ip": "missing/s", "shell_port": 1}', "Cannot listen"),
        ('{"key": "", "curve_publickey": "short"}', "CurveZMQ"),
    ],
)
def test_a_bad_connection_file_is_explained(cli, tmp_path, connection, message):
    (tmp_path / "connection.json").write_text(connection)
    result = cli("kernel", "-f", "connection.json")
    assert result.returncode == 1 and message in result.stderr


def test_usage(cli):
    result = cli("kernel")
    assert result.returncode == 2 and "-f" in result.stderr

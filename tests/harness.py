"""Drives cucell through a real Jupyter client. Used by the tests and the benchmarks."""

import contextlib
import functools
import glob
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import zmq
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager

ROOT = Path(__file__).resolve().parent.parent
CUCELL = Path(os.environ.get("CUCELL_TEST_BINARY") or ROOT / "build/bin/cucell").absolute()
PYTHON = os.environ.get("CUCELL_TEST_PYTHON") or sys.executable
FRONTS = ("kernel", "extension")
KERNEL = [str(CUCELL), "kernel"]
IPYKERNEL = [PYTHON, "-m", "ipykernel", "--HistoryManager.enabled=False"]
# A kernel spends most of a second getting ready for a plain cell. This is for one that gets none.
UNPREPARED = {"CUCELL_BUILD_AHEAD": "0"}
# What every run that uses the simulator says of itself.
RAN_ON_CPU = "Ran on the CPU, in a simulator, so its times are not a GPU's."


def uncoloured(text):
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", text)


@functools.cache
def has_gpu():
    return bool(glob.glob("/dev/nvidia[0-9]*")) and os.environ.get("CUDA_VISIBLE_DEVICES") != ""


def wait_until(condition, timeout=20):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while True:
        before = time.thread_time()
        if value := condition():
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout} s")
        # A dear condition, such as a search of all processes, must leave time for what it awaits.
        time.sleep(0.01 + 2 * (time.thread_time() - before))


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def memory_mb(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def is_installed():
    """Whether CUCELL came from a wheel, and so has the extension beside it."""
    prefix = CUCELL.parent.parent
    places = ("lib/python*/*-packages/cucell/__init__.py", "cucell/__init__.py")
    return any(any(prefix.glob(place)) for place in places)


@functools.cache
def _staged_checkout():
    """Links python/ and CUCELL into one prefix, so that the extension finds this very build."""
    prefix = tempfile.TemporaryDirectory(prefix="staged-")
    Path(prefix.name, "bin").symlink_to(CUCELL.parent)
    Path(prefix.name, "python").symlink_to(ROOT / "python")
    return prefix


def child_env(extra=None):
    """The environment for anything that runs cucell. A value of None removes a variable."""
    # The environment is part of the build cache's key, so it must not vary from test to test.
    env = {**os.environ, "PYTEST_CURRENT_TEST": None, "PYDEVD_DISABLE_FILE_VALIDATION": "1"}
    if not is_installed():
        env["PYTHONPATH"] = Path(_staged_checkout().name, "python")
    env.update(extra or {})
    return {name: str(value) for name, value in env.items() if value is not None}


def run_cli(*arguments, cwd=None, env=None, timeout=120, **options):
    """Runs the binary. Its streams are text unless `text=False`, and its input is empty."""
    options = {"capture_output": True, "text": True, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    argv = [CUCELL, *map(str, arguments)]
    return subprocess.run(
        argv, cwd=cwd, env=child_env(env), timeout=timeout, check=False, **options
    )


@dataclass(repr=False)
class Result:
    """What a client has seen of one request. Each message has `channel` and `arrived` added."""

    messages: list = field(default_factory=list)
    sent: float = 0.0  # on the clock of `arrived`, which is time.perf_counter()

    def contents(self, *types):
        return [message["content"] for message in self.messages if message["msg_type"] in types]

    @property
    def reply(self):
        replies = (m["content"] for m in self.messages if m["channel"] in ("shell", "control"))
        return next(replies, {})

    @property
    def status(self):
        return self.reply.get("status")

    @property
    def execution_count(self):
        return self.reply.get("execution_count")

    @property
    def ename(self):
        return self.reply.get("ename", "")

    @property
    def evalue(self):
        return self.reply.get("evalue", "")

    @property
    def report(self):
        return uncoloured("\n".join(self.reply.get("traceback", [])))

    @property
    def stdout(self):
        return "".join(c["text"] for c in self.contents("stream") if c["name"] == "stdout")

    @property
    def stderr(self):
        return "".join(c["text"] for c in self.contents("stream") if c["name"] == "stderr")

    @property
    def in_order(self):
        """stdout and the displays never updated. Text is joined, as messages split it anywhere."""
        outputs, displays = [], self.displays
        for content in self.contents("stream", "display_data"):
            if content.get("name") == "stdout":
                before = outputs.pop() if outputs and isinstance(outputs[-1], str) else ""
                outputs.append(before + content["text"])
            elif content.get("data") in displays:
                outputs.append(content["data"])
        return outputs

    @property
    def displays(self):
        """The mime bundles as they stand after updates, without emptied status lines."""
        shown = {}
        for content in self.contents("display_data", "update_display_data", "execute_result"):
            key = (content.get("transient") or {}).get("display_id") or len(shown)
            shown[key] = content["data"]
        return [bundle for bundle in shown.values() if any(bundle.values())]

    @property
    def notes(self):
        """The displays' text without RAN_ON_CPU's line, so that it is the same on both devices."""
        texts = (bundle.get("text/plain", "") for bundle in self.displays)
        return uncoloured("\n".join(text for text in texts if not text.startswith(RAN_ON_CPU)))

    @property
    def cpu_lines(self):
        texts = (bundle.get("text/plain", "") for bundle in self.displays)
        return [text for text in texts if text.startswith(RAN_ON_CPU)]

    @property
    def input_requests(self):
        return self.contents("input_request")

    def __repr__(self):
        parts = {name: getattr(self, name) for name in ("stdout", "stderr", "notes", "report")}
        shown = "".join(f"\n--- {name}\n{text[-3000:]}" for name, text in parts.items() if text)
        return f"<Result {self.status}{shown}>"


class _OneSpec(KernelSpecManager):
    spec = None

    def get_kernel_spec(self, kernel_name):
        return self.spec


class Session:
    """A running notebook.

    `front` is "kernel", "extension" (ipykernel after `%load_ext cucell`) or "python" (plain
    ipykernel). `wrapper` and `arguments` go before and after the kernel's command, `spec` holds
    kernelspec fields, `signing` a key or signature_scheme, and `stderr` gets the kernel's log.
    `manager_options` go to KernelManager.
    """

    def __init__(
        self,
        front="kernel",
        cwd=None,
        env=None,
        *,
        wrapper=(),
        arguments=(),
        spec=None,
        signing=None,
        stderr=None,
        **manager_options,
    ):
        self.front = front
        self.folder = Path(cwd or Path.cwd())
        self._private = tempfile.TemporaryDirectory(prefix="session-")
        self._results = defaultdict(Result)
        self._inputs = {}
        self._idle = set()
        argv = [*wrapper, *(KERNEL if front == "kernel" else IPYKERNEL), "-f", "{connection_file}"]
        self.manager = self._make_manager(
            {"argv": [*argv, *arguments], **(spec or {})}, manager_options
        )
        for name, value in (signing or {}).items():
            setattr(self.manager.session, name, value)
        self.manager.start_kernel(cwd=str(self.folder), env=child_env(env), stderr=stderr)
        self.client = self.manager.client()
        try:
            self.client.start_channels(hb=False)
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _make_manager(self, spec, options):
        specs = _OneSpec()
        specs.spec = KernelSpec(**spec)
        options = {"transport": "ipc", **options}
        if options["transport"] == "ipc":
            options["ip"] = f"{self._private.name}/socket"
        return KernelManager(
            kernel_name=self.front,
            kernel_spec_manager=specs,
            connection_file=f"{self._private.name}/connection.json",
            **options,
        )

    def _prepare(self):
        self._wait_for_subscription()
        if self.front == "extension":
            loaded = self.run("%load_ext cucell", store_history=False)
            if loaded.status != "ok":
                raise RuntimeError(f"the extension did not load: {loaded}")

    def _wait_for_subscription(self):
        """Asks for kernel_info until its status arrives, which proves that IOPub is connected."""
        deadline = time.monotonic() + 60
        while self.manager.is_alive() and time.monotonic() < deadline:
            request = self.client.kernel_info()
            self._receive_until(lambda r=request: self._results[r].reply, 1)
            if self._receive_until(lambda r=request: r in self._idle, 0.05):
                return
        raise RuntimeError("the kernel did not start")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    @property
    def pid(self):
        """The process that the client started: for the extension, ipykernel's."""
        return self.manager.provisioner.pid

    @property
    def has_open_cells(self):
        """Whether a cell was sent and not collected."""
        return bool(self._inputs)

    def thread_names(self):
        names = []
        for thread in psutil.Process(self.pid).threads():
            with contextlib.suppress(psutil.NoSuchProcess):
                names.append(psutil.Process(thread.id).name())
        return names

    def wait_for_background(self):
        """Waits for what a native kernel does after a build, such as precompiling its headers."""
        wait_until(lambda: "background" not in self.thread_names(), 120)

    def close(self):
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=not self.manager.is_alive())
        self.client.stop_channels()
        self._private.cleanup()

    def restart(self, now=False):
        self.manager.restart_kernel(now=now)
        self._prepare()

    def interrupt(self):
        self.manager.interrupt_kernel()

    def post(self, msg_type, content=None, channel="shell", metadata=None):
        """Sends any request and returns its id."""
        message = self.client.session.msg(msg_type, content or {}, metadata=metadata)
        self._results[message["msg_id"]].sent = time.perf_counter()
        getattr(self.client, f"{channel}_channel").send(message)
        return message["msg_id"]

    def ask(self, msg_type, channel="shell", **content):
        """The content of the reply to any request."""
        return self.collect(self.post(msg_type, content, channel)).reply

    def send(self, code, inputs=None, metadata=None, **content):
        """Starts a cell. `inputs` answer its input requests in turn; later ones stay open."""
        defaults = {"silent": False, "store_history": True, "stop_on_error": True}
        content = {"code": code, "allow_stdin": inputs is not None, **defaults, **content}
        request = self.post("execute_request", content, metadata=metadata)
        self._inputs[request] = list(inputs or [])
        return request

    def wait_for(self, request, condition, timeout=120):
        """Receives until `condition(result)` holds, and returns the result so far."""
        result = self._results[request]
        self._receive_until(lambda: condition(result) or self._is_done(request), timeout)
        if not condition(result):
            raise TimeoutError(f"what was expected did not come: {result}")
        return result

    def wait_for_output(self, request, text, timeout=120):
        return self.wait_for(request, lambda r: text in r.stdout + r.stderr + r.notes, timeout)

    def collect(self, request, timeout=120):
        """Receives up to the request's reply and idle status."""
        self.wait_for(request, lambda _: self._is_done(request), timeout)
        self._idle.discard(request)
        self._inputs.pop(request, None)
        return self._results.pop(request)

    def run(self, code, inputs=None, timeout=120, **content):
        # After an error, older ipykernels would abort the next cell too if it came at once.
        return self.collect(self.send(code, inputs, **{"stop_on_error": False, **content}), timeout)

    def _is_done(self, request):
        return request in self._idle and bool(self._results[request].reply)

    def _receive_until(self, condition, timeout):
        names = ("iopub", "stdin", "shell", "control")
        channels = {getattr(self.client, f"{name}_channel").socket: name for name in names}
        deadline = time.monotonic() + timeout
        while not condition():
            left = deadline - time.monotonic()
            ready, _, _ = zmq.select(list(channels), [], [], max(0, min(left, 0.5)))
            if left < 0 or not (ready or self.manager.is_alive()):
                return False
            if ready:
                first = next(each for each in channels if each in ready)
                self._record(channels[first], self.client.session.recv(first)[1])
        return True

    def _record(self, channel, message):
        request = message["parent_header"].get("msg_id")
        message.update(channel=channel, arrived=time.perf_counter())
        self._results[request].messages.append(message)
        if message["content"].get("execution_state") == "idle":
            self._idle.add(request)
        if message["msg_type"] == "input_request" and self._inputs.get(request):
            self.client.input(self._inputs[request].pop(0))


def is_gone(process):
    """Whether a psutil.Process has ended, even if nobody has reaped it."""
    try:
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
        )
    except psutil.NoSuchProcess:
        return True

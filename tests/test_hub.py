"""Two Unix users of a real JupyterHub on loopback, with one read-only install of cucell."""

import contextlib
import json
import os
import pwd
import secrets
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
import websocket
from harness import CUCELL, Result, child_env, is_gone, wait_until
from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session as Messages
from test_running import cell
from test_slurm import free_ports

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.getuid() != 0, reason="needs root, to create two users"),
    pytest.mark.skipif(find_spec("jupyterhub") is None, reason="needs jupyterhub"),
]

PACKAGES = sysconfig.get_path("purelib")
SECRET = cell('puts("a secret answer");')


@contextlib.contextmanager
def unix_user(homes):
    name = f"cucell-{secrets.token_hex(4)}"
    # The home folder is open to all, so that only cucell's own care protects what is in it.
    options = ["--create-home", "--base-dir", homes, "--user-group", "--key", "HOME_MODE=0755"]
    subprocess.run(["useradd", *options, name], check=True)
    try:
        yield pwd.getpwnam(name)
    finally:
        subprocess.run(["userdel", "--force", name], check=True)


def processes_of(user):
    found = psutil.process_iter(["uids"])
    return [p for p in found if p.info["uids"].real == user.pw_uid and not is_gone(p)]


def python_for(user):
    """The tests' own Python may lie in root's home folder."""
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            argv = [python, "-c", "import jupyterhub"]
            env = {"PYTHONPATH": PACKAGES}
            subprocess.run(argv, user=user.pw_uid, extra_groups=[], cwd="/", env=env, check=True)
            return python
    pytest.skip(f"needs a Python and packages that other users can read, unlike {PACKAGES}")


def install(prefix, shared_cache):
    for part in ("bin/cucell", "lib/cucell"):
        source = CUCELL.parent.parent / part
        (prefix / part).parent.mkdir(parents=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, prefix / part)
    command = [prefix / "bin/cucell", "install", "--prefix", prefix]
    variant = ["--name=course", "--env=CUCELL_COMPILER_ARGS=-DCOURSE=101"]
    variant += [f"--env=CUCELL_CACHE_DIR={shared_cache}", "--env=CUDA_VISIBLE_DEVICES=3"]
    subprocess.run(command, check=True)
    subprocess.run(command + variant, check=True)
    subprocess.run(["chmod", "-R", "a+rX,a-w", prefix], check=True)


class Hub:
    def __init__(self, folder, users):
        self.folder = folder
        self.users = users
        self.token = secrets.token_hex(16)
        self.ports = free_ports(3)
        self.shared_cache = folder / "cache"
        self.temporary = folder / "tmp"
        for path in (self.shared_cache, self.temporary):
            path.mkdir()
            path.chmod(0o1777)
        install(folder / "prefix", self.shared_cache)

    def config(self):
        public, inner, proxy = (f"http://127.0.0.1:{port}" for port in self.ports)
        scopes = ["admin:users", "admin:servers", "access:servers"]
        env = {"PYTHONPATH": PACKAGES, "JUPYTER_PATH": f"{self.folder}/prefix/share/jupyter"}
        env["JUPYTER_RUNTIME_DIR"] = ".run"  # a socket's path must be short
        return {
            "JupyterHub": {
                "bind_url": public,
                "hub_bind_url": inner,
                "authenticator_class": "null",
                "services": [{"name": "tests", "api_token": self.token}],
                "load_roles": [{"name": "tests", "services": ["tests"], "scopes": scopes}],
            },
            "ConfigurableHTTPProxy": {"api_url": proxy},
            "Spawner": {
                "cmd": [python_for(self.users[0]), "-m", "jupyterhub.singleuser"],
                "args": ["--KernelManager.transport=ipc"],
                "ip": "127.0.0.1",
                "http_timeout": 180,
                "environment": {**env, "TMPDIR": str(self.temporary)},
            },
        }

    def call(self, method, path, body=None):
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.ports[0]}/{path}",
            json.dumps(body).encode() if body else None,
            {"Authorization": f"token {self.token}"},
            method=method,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request) as response:
            return json.loads(response.read() or "null")

    def answers(self):
        with contextlib.suppress(OSError):
            return self.call("GET", "hub/api/")

    def spawn(self, user):
        path = f"hub/api/users/{user.pw_name}"
        self.call("POST", path)
        self.call("POST", f"{path}/server")
        wait_until(lambda: self.call("GET", path)["server"], 180)

    @contextlib.contextmanager
    def notebook(self, user, kernel_name):
        """Yields a function that runs a cell in a new kernel of that user's."""
        kernels = f"user/{user.pw_name}/api/kernels"
        path = f"{kernels}/{self.call('POST', kernels, {'name': kernel_name})['id']}"
        connection = websocket.create_connection(
            f"ws://127.0.0.1:{self.ports[0]}/{path}/channels",
            timeout=120,
            header={"Authorization": f"token {self.token}"},
            http_no_proxy=["127.0.0.1"],
        )
        with contextlib.closing(connection):
            yield lambda code: execute(connection, code)
        self.call("DELETE", path)


def execute(connection, code):
    request = Messages().msg("execute_request", {"code": code, "silent": False})
    connection.send(json.dumps({**request, "channel": "shell"}, default=json_default))
    result = Result()
    while not (result.reply and {"execution_state": "idle"} in result.contents("status")):
        message = json.loads(connection.recv())
        if message["parent_header"].get("msg_id") == request["msg_id"]:
            result.messages.append(message)
    return result


@pytest.fixture(scope="module")
def hub():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hub-")))
        folder.chmod(0o755)
        hub = Hub(folder, [stack.enter_context(unix_user(folder)) for _ in range(2)])
        private = folder / "hub"
        private.mkdir(0o700)
        (private / "config.json").write_text(json.dumps(hub.config()))
        # A Node.js from elsewhere does not look where Debian keeps the proxy's modules.
        env = child_env({"NODE_PATH": "/usr/share/nodejs"})
        argv = [sys.executable, "-m", "jupyterhub", "-f", "config.json"]
        process = stack.enter_context(subprocess.Popen(argv, cwd=private, env=env))
        stack.callback(process.terminate)
        wait_until(hub.answers, 120)
        for user in hub.users:
            hub.spawn(user)
        yield hub
        process.terminate()
        wait_until(lambda: not any(map(processes_of, hub.users)), 60)
        assert list(hub.temporary.glob("cucell-*")) == []


def places_of(hub, user):
    """The user's private folders, caches and sockets."""
    home = Path(user.pw_dir)
    candidates = [*hub.temporary.glob("cucell-*"), *hub.shared_cache.iterdir()]
    candidates += home.glob(".cache/cucell/*")
    owned = [path for path in candidates if path.stat().st_uid == user.pw_uid]
    return owned + [path for path in home.rglob("*") if path.is_socket()]


def test_each_user_runs_cells_as_themselves(hub):
    for user in hub.users:
        with hub.notebook(user, "cucell") as run:
            assert run(cell('printf("%d", getuid());')).stdout == str(user.pw_uid)


def test_variant_has_its_own_defaults(hub):
    user = hub.users[0]
    specs = hub.call("GET", f"user/{user.pw_name}/api/kernelspecs")["kernelspecs"]
    assert specs["course"]["spec"]["display_name"] == "CUDA C++ (course)"
    code = cell('printf("%d %s", COURSE, getenv("CUDA_VISIBLE_DEVICES"));')
    with hub.notebook(user, "course") as run:
        assert run(code).stdout == "101 3"
    with hub.notebook(user, "cucell") as run:
        assert run(code).ename == "CompileError"


@pytest.mark.parametrize("kernel_name", ["cucell", "course"])
def test_neither_can_reach_what_is_the_others(hub, kernel_name):
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(hub.notebook(user, kernel_name)) for user in hub.users]
        for run in runs:
            assert run(SECRET).stdout == "a secret answer\n"
        for owner, own, other in zip(hub.users, runs, reversed(runs), strict=True):
            places = places_of(hub, owner)
            assert sum(path.is_socket() for path in places) == 5
            assert sum(path.name.startswith("user-") for path in places) >= 1
            paths = " ".join(map(str, places))
            usable = f"!for p in {paths}; do if [ -r $p -o -w $p ]; then echo $p; fi; done"
            assert own(usable).stdout.split() == paths.split()
            assert other(usable).stdout == ""
        assert runs[0](f"!find {hub.folder}/prefix -writable").stdout == ""


def test_cache_folder_made_by_another_user_is_not_used(hub):
    owner, other = hub.users
    folder = hub.shared_cache / f"user-{owner.pw_uid}"
    shutil.rmtree(folder, ignore_errors=True)
    with hub.notebook(other, "course") as run:
        assert run(f"!mkdir -m 777 {folder}").notes == ""
    with hub.notebook(owner, "course") as run:
        result = run(cell('puts("mine");', "--verbose"))
    assert result.stdout == "mine\n"
    assert f"Other users could change the cache {folder}" in result.notes
    assert list(folder.iterdir()) == []
    folder.rmdir()


def test_job_folder_of_another_user_is_refused(hub):
    owner, other = hub.users
    folder = hub.temporary / "jobs"
    with hub.notebook(other, "cucell") as run:
        assert run(f"!mkdir -m 1777 {folder}").notes == ""
    with hub.notebook(owner, "cucell") as run:
        run(f"%env CUCELL_SHARED_DIR={folder}")
        assert "Other users could replace" in run(cell("", "--launcher env")).evalue

"""--launcher with a real Slurm of one node, which these tests start on loopback."""

import contextlib
import getpass
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest
from harness import is_gone, wait_until
from test_launcher import WAITING, AnyLauncher, act
from test_running import started_processes

pytestmark = pytest.mark.slow

SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin"
CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1
MpiDefault=none
MailProg=/bin/true
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@contextlib.contextmanager
def daemon(name, *arguments):
    with subprocess.Popen([shutil.which(name, path=SEARCH_PATH), *arguments]) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def listens_only_on_loopback(process):
    addresses = [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
    return all(ipaddress.ip_address(address).is_loopback for address in addresses)


def ask(*argv):
    return subprocess.run(argv, capture_output=True, text=True).stdout.split()


def job_states():
    return sorted(ask("squeue", "--noheader", "--format=%T"))


def write_config(folder):
    host = socket.gethostname().split(".")[0]
    config = CONFIG.format(host=host, ports=free_ports(2), user=getpass.getuser(), folder=folder)
    (folder / "slurm.conf").write_text(config)
    # Slurm schedules any device file as a GPU.
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)


@pytest.fixture(scope="module", autouse=True)
def slurm():
    if not all(shutil.which(name, path=SEARCH_PATH) for name in ("slurmctld", "slurmd", "munged")):
        pytest.skip("needs the packages slurm-wlm and munge")
    # Slurm listens on the address of the host's name.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        pytest.skip("needs a host name that resolves to loopback")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)  # munged insists that its clients can reach the socket
        write_config(folder)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(daemon("munged", "-F", f"--socket={folder}/munge.socket", *files))
        wait_until((folder / "munge.socket").exists)
        daemons = [stack.enter_context(daemon(name, "-D")) for name in ("slurmctld", "slurmd")]
        wait_until(lambda: ask("sinfo", "--noheader", "--format=%T") == ["idle"], 60)
        assert all(map(listens_only_on_loopback, daemons))
        yield


@pytest.fixture
def launcher():
    """Every test must leave the queue empty."""
    yield "srun --gres=gpu:1"
    wait_until(lambda: job_states() == [], 60)


class TestSlurm(AnyLauncher):
    pass


@contextlib.contextmanager
def gpu_taken():
    with daemon("srun", "--gres=gpu:1", "sleep", "600") as other:
        wait_until(lambda: job_states() == ["RUNNING"])
        assert listens_only_on_loopback(other)
        yield


def test_queued_job_is_shown_waiting_and_then_runs(login, launcher):
    with gpu_taken():
        request = login.send(act(launcher, "hello"))
        login.wait_for_output(request, WAITING)
        wait_until(lambda: job_states() == ["PENDING", "RUNNING"])
    result = login.collect(request)
    assert (result.status, result.stdout, result.displays) == ("ok", "hello\n", [])


def test_interrupt_cancels_a_queued_job(login, launcher):
    with gpu_taken():
        request = login.send(act(launcher, "hello"))
        wait_until(lambda: job_states() == ["PENDING", "RUNNING"], 120)
        login.interrupt()
        assert login.collect(request).ename == "KeyboardInterrupt"
        wait_until(lambda: job_states() == ["RUNNING"])


def test_scancel_fails_the_cell(login, launcher):
    request = login.send(act(launcher, "wait"))
    (program,) = started_processes(login, request)
    subprocess.run(["scancel", *ask("squeue", "--noheader", "--format=%i")], check=True)
    result = login.collect(request)
    assert result.status == "error"
    assert "CANCELLED" in result.stderr
    wait_until(lambda: is_gone(program))


def test_refused_job_shows_slurms_reason(login, launcher):
    result = login.run(act(f"{launcher} --partition=absent", "hello"))
    assert "without starting the program" in result.evalue
    assert "invalid partition" in result.stderr.lower()


@pytest.mark.parametrize("options", ["--ntasks=3", "--ntasks=3 --label"])
def test_several_tasks(login, launcher, options):
    result = login.run(act(f"{launcher} {options}", "show"))
    assert [len(bundle["text/html"]) for bundle in result.displays] == [300008] * 3
    assert (result.stdout.count("before"), result.stdout.count("after")) == (3, 3)

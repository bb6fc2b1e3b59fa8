"""Interrupts, restarts, and each way in which a kernel ends."""

import os
import signal
import subprocess

import psutil
import pytest
from harness import is_gone, wait_until

pytestmark = pytest.mark.sanitized

SLEEPS = "%%bash\ntrap '' INT TERM; echo started; sleep 1000"


@pytest.fixture
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


def start_sleeping(kernel):
    """Starts an endless cell, and returns its id and all the kernel's processes."""
    cell = kernel.send(SLEEPS)
    kernel.wait_for_output(cell, "started")
    process = psutil.Process(kernel.pid)
    return cell, [process, *process.children(recursive=True)]


def assert_nothing_is_left(processes, scratch):
    wait_until(lambda: all(map(is_gone, processes)))
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("mode", ["signal", "message"])
def test_interrupt(start, mode):
    kernel = start(spec={"interrupt_mode": mode})
    cell, _ = start_sleeping(kernel)
    queued = kernel.send("")
    kernel.ask("kernel_info_request")
    kernel.interrupt()
    assert kernel.collect(cell).ename == "KeyboardInterrupt"
    assert kernel.collect(queued).status == "aborted"
    assert kernel.run("!echo next").stdout == "next\n"


def test_interrupting_an_idle_kernel_harms_no_later_cell(kernel):
    for _ in range(50):
        kernel.interrupt()
        assert kernel.run("!true").status == "ok"
    assert kernel.ask("interrupt_request", channel="control") == {"status": "ok"}
    assert kernel.run("!true").status == "ok"


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
@pytest.mark.parametrize("now", [False, True])
def test_restart_during_a_cell(start, transport, now):
    kernel = start(transport=transport)
    ports = kernel.manager.ports
    _, processes = start_sleeping(kernel)
    kernel.restart(now=now)
    result = kernel.run("!echo again")
    assert (result.stdout, result.execution_count, kernel.manager.ports) == ("again\n", 1, ports)
    wait_until(lambda: all(map(is_gone, processes)))


@pytest.mark.parametrize("channel", ["control", "shell"])
def test_shutdown_request(start, scratch, channel):
    kernel = start(env={"TMPDIR": scratch})
    cell, processes = start_sleeping(kernel)
    queued = kernel.send("", stop_on_error=False)
    kernel.ask("kernel_info_request")
    assert kernel.ask("shutdown_request", channel, restart=True) == {
        "status": "ok",
        "restart": True,
    }
    assert kernel.collect(cell).ename == "KeyboardInterrupt"
    assert kernel.collect(queued).status == "aborted"
    assert kernel.manager.provisioner.process.wait(20) == 0
    assert_nothing_is_left(processes, scratch)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_termination(start, scratch, number):
    kernel = start(env={"TMPDIR": scratch})
    _, processes = start_sleeping(kernel)
    os.kill(kernel.pid, number)
    assert kernel.manager.provisioner.process.wait(20) == 0
    assert_nothing_is_left(processes, scratch)


@pytest.mark.parametrize("is_direct", [True, False])
def test_the_kernel_ends_with_its_parent(start, scratch, is_direct):
    with subprocess.Popen(["sleep", "1000"]) as bystander:
        wrapper = f'JPY_PARENT_PID={"$$" if is_direct else bystander.pid} "$@"; true'
        kernel = start(env={"TMPDIR": scratch}, wrapper=["sh", "-c", wrapper, "sh"])
        _, processes = start_sleeping(kernel)
        if is_direct:
            processes[0].kill()
        bystander.kill()
    assert_nothing_is_left(processes, scratch)

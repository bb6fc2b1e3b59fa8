"""`cucell run` typed at a shell keeps compilers warm between runs, and is otherwise the same."""

import os
import signal

import psutil
import pytest
from harness import CUCELL, is_gone, wait_until
from shell import Shell

PROGRAM = r"""#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char text[4096];
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    switch (argc > 1 ? argv[1][0] : 0) {
    case 'a': printf("Name? "); printf("Hello, %s", fgets(text, 99, stdin)); return 0;
    case 'l': printf("%o %ld %d\n", umask(0), files.rlim_cur, nice(0)); return 0;
    case 'p': printf("%s %s %s\n", getcwd(text, 4096), getenv("WHO"), argv[2]); return 0;
    case 's': printf("pid %d\n", getpid()); pause();
    }
    puts("first");
}
"""


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "a.cu").write_text(PROGRAM)
    (tmp_path / "a.cpp").write_text(PROGRAM)  # much quicker to build in a new folder or environment
    with Shell(tmp_path) as shell:
        yield shell


def start_sleeper(shell):
    shell.type("cucell run a.cu --args sleep\n")
    return psutil.Process(int(shell.read_until(r"pid (\d+)\n")[1][1]))


@pytest.mark.toolkit
@pytest.mark.sanitized
def test_an_edit_resumes_compilers_that_end_with_the_terminal(shell, tmp_path):
    assert shell.run("cucell run a.cu") == (0, "first\n")
    (tmp_path / "a.cu").write_text(PROGRAM.replace("first", "second"))
    status, output = shell.run("cucell run a.cu --verbose")
    assert (status, output.endswith("second\n")) == (0, True)
    assert ", resumed" in output
    [server] = shell.servers()
    helpers = server.children(recursive=True)
    shell.close()
    wait_until(lambda: all(map(is_gone, helpers)))
    assert list(shell.tmpdir.iterdir()) == []


@pytest.mark.sanitized
def test_each_run_has_its_own_folder_variables_and_limits(shell, tmp_path):
    (tmp_path / "b.cpp").write_text(f'%%cu --args "place $WHO"\n{PROGRAM}')
    assert shell.run("WHO=one cucell run b.cpp") == (0, f"{tmp_path} one one\n")
    assert shell.run("cd tmp; WHO=two cucell run ../b.cpp") == (0, f"{shell.tmpdir} two two\n")
    assert len(shell.servers()) == 1
    run = f"{CUCELL} run ../a.cpp --args limits"
    level = os.nice(0)
    assert shell.run(f"umask 22; ulimit -n 900; {run}") == (0, f"22 900 {level}\n")
    assert shell.run(f"umask 77; {run}") == (0, f"77 900 {level}\n")
    assert shell.run(f"ulimit -n 800; {run}") == (0, f"77 800 {level}\n")
    assert shell.run(f"nice -n 1 {run}") == (0, f"77 800 {min(level + 1, 19)}\n")
    wait_until(lambda: len(shell.servers()) == 1)


def test_input_is_typed_piped_or_substituted(shell):
    shell.type("cucell run a.cu --args ask\n")
    shell.read_until(r"Name\? ")
    assert shell.run("Zoë") == (0, "Hello, Zoë\n")
    assert shell.run("yes Al | cucell run a.cu --args ask") == (0, "Name? Hello, Al\n")
    assert shell.run("cucell run a.cu --args ask --stdin <(echo Bo)") == (0, "Name? Hello, Bo\n")


@pytest.mark.sanitized
def test_ctrl_c_ends_the_program_and_keeps_the_server(shell):
    program = start_sleeper(shell)
    servers = shell.servers()
    shell.type("\x03")
    assert shell.finish() == (130, "KeyboardInterrupt: The cell was interrupted.\n")
    wait_until(lambda: is_gone(program))
    assert shell.run("cucell run a.cu") == (0, "first\n")
    assert shell.servers() == servers != []


def test_a_run_goes_ahead_while_another_is_suspended(shell):
    program = start_sleeper(shell)
    shell.type("\x1a")
    assert shell.finish()[0] == 128 + signal.SIGTSTP
    assert shell.run("cucell run a.cu") == (0, "first\n")
    shell.run("kill -KILL %1")
    wait_until(lambda: is_gone(program))


@pytest.mark.sanitized
def test_a_server_that_dies_in_a_run_is_reported_and_replaced(shell):
    program = start_sleeper(shell)
    shell.servers()[0].kill()
    status, output = shell.finish()
    assert (status, "has died" in output) == (1, True)
    wait_until(lambda: is_gone(program))
    assert shell.run("cucell run a.cu") == (0, "first\n")
    assert len(shell.servers()) == 1


def test_a_stuck_server_is_done_without(shell):
    shell.run("cucell run a.cu")
    [server] = shell.servers()
    server.suspend()
    try:
        assert shell.run("cucell run a.cu") == (0, "first\n")
    finally:
        server.resume()


def test_an_idle_server_ends(shell):
    assert shell.run("CUCELL_IDLE_SECONDS=1 cucell run a.cu") == (0, "first\n")
    wait_until(lambda: not shell.servers() and not list(shell.tmpdir.iterdir()))


def test_nothing_outlasts_a_run_that_nobody_watches(shell):
    for line in (
        "cucell run a.cu 2>log",
        f"setsid -w {CUCELL} run a.cu",
        "CUCELL_STAY_WARM=0 cucell run a.cu",
        "CUDA_INJECTION64_PATH=profiler.so cucell run a.cpp",
    ):
        assert shell.run(line) == (0, "first\n")
        assert (shell.servers(), list(shell.tmpdir.iterdir())) == ([], [])

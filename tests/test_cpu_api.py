"""The simulator's CUDA runtime, with no engine: a program loads it in place of libcudart.

fixtures/api/answers-*.txt are what probe.cu printed on an H200, with CUDA 12.8 and 13.0.
"""

import ctypes
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from binaries import NVCC
from harness import CUCELL, ROOT

pytestmark = pytest.mark.toolkit

FIXTURES = ROOT / "tests/fixtures/api"
SIMULATOR = CUCELL.parent.parent / "lib/cucell/libcucell-simulator.so"


def read_answers(version):
    parts = re.split(r"^== (\w+)\n", (FIXTURES / f"answers-{version}.txt").read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


class Program:
    def __init__(self, folder, *arguments):
        self.path = folder / "program"
        argv = [NVCC, "-w", "-cudart", "shared", "-lineinfo", *arguments, "-o", self.path]
        done = subprocess.run(argv, cwd=FIXTURES, capture_output=True, text=True, check=True)
        self.log = done.stdout + done.stderr
        self.version = re.search(rb"libcudart\.so\.(\d+)", self.path.read_bytes())[1].decode()
        (folder / f"libcudart.so.{self.version}").symlink_to(SIMULATOR)

    def run(self, section, stderr=subprocess.PIPE, **env):
        env = os.environ | env | {"LD_LIBRARY_PATH": str(self.path.parent)}
        argv = [self.path, section]
        return subprocess.run(
            argv, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True, timeout=60
        )


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    """Its PTX is compressed with LZ4."""
    flags = ["-arch=compute_75", "-code=compute_75", "--compress-mode=speed"]
    return Program(tmp_path_factory.mktemp("probe"), *flags, "probe.cu")


@pytest.fixture(scope="module")
def behaviour(tmp_path_factory):
    flags = ["-arch=sm_75", "-rdc=true", "--default-stream=per-thread", "--resource-usage"]
    flags += ["-Xfatbin=-compress=false"]
    return Program(tmp_path_factory.mktemp("behaviour"), *flags, "behaviour.cu", "other_unit.cu")


@pytest.fixture(scope="module")
def real_runtime(probe):
    toolkit = Path(NVCC).resolve().parent.parent
    return next(toolkit.glob(f"lib*/libcudart.so.{probe.version}"))


@pytest.mark.parametrize("section", read_answers(13))
def test_calls_get_the_answers_of_a_gpu(probe, section):
    done = probe.run(section, stderr=subprocess.STDOUT)
    lines = [line for line in done.stdout.splitlines() if not line.startswith("cucell simulator")]
    assert lines == read_answers(probe.version)[section].splitlines()
    assert done.returncode == 0


PRINTED = {
    "early_read": "0 0 600 7 8",
    "wrong_stream": "0 8",
    "missing_wait": "0 7 ",
    "text_order": "0 1 2 3 ",
    "watched_memory": "200",
    "polled_kernel": "2",
    "signals_between_streams": "0 1 1 1",
    "host_threads": "12000 0",
    "thread_streams": "0 8",
    "calls_in_callback": "800 0 0",
    "forked_child": "3 5 ",
    "dead_handles": "400 400 400",
    "reset_after_fault": "700 5 ",
    "freed_too_soon": "700",
    "many_allocations": "0 1",
    "linked_units": "4321",
    "host_rounding": "0x1.555556p-2 1",
}


@pytest.mark.parametrize("section", PRINTED)
def test_what_the_simulator_promises(behaviour, section):
    done = behaviour.run(section)
    assert (done.stdout, done.returncode) == (PRINTED[section], 0), done.stderr


@pytest.mark.parametrize("section", ["device_pointer", "freed_managed"])
def test_the_host_crashes_on_memory_that_is_not_its_own(behaviour, section):
    assert behaviour.run(section).returncode == -signal.SIGSEGV


def test_launches_can_be_made_to_block(behaviour):
    assert behaviour.run("wrong_stream", CUDA_LAUNCH_BLOCKING="1").stdout == "7 8"


def test_a_copy_does_not_make_memory_written(behaviour):
    report = behaviour.run("copied_unwritten", CUCELL_SIMULATOR="sanitize").stderr
    assert re.fullmatch(r"read 0\nread 1\n.*unwritten memory.*offset 8 of 12\nread 2\n", report)


def test_a_call_is_refused_by_name(behaviour):
    done = behaviour.run("refused")
    assert done.stdout == "801 801"
    assert done.stderr == "cucell simulator: cudaGraphCreate is not supported: graphs\n"


def test_registers_are_those_of_the_machine_code(behaviour):
    used = int(re.search(r"hungry.*?used (\d+) registers", behaviour.log, re.S)[1])
    assert 96 < used <= 128
    assert behaviour.run("registers").stdout == f"{used} 512 701"


def test_every_function_of_the_real_runtime_exists(real_runtime):
    def functions(library):
        listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
        return set(re.findall(r" T (\w+)", listing))

    assert "cudaMalloc" in functions(real_runtime)
    assert functions(real_runtime) - functions(SIMULATOR) == set()


def test_errors_have_the_real_names(real_runtime):
    def names(library):
        function = ctypes.CDLL(library).cudaGetErrorName
        function.restype = ctypes.c_char_p
        every = {code: function(code) for code in range(1000)}
        return {code: name for code, name in every.items() if name.startswith(b"cuda")}

    real, own = names(real_runtime), names(SIMULATOR)
    assert {code: own.get(code) for code in real} == real

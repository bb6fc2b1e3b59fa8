"""Whole programs, linked with a simulator that was built with ASan and UBSan."""

import os
import subprocess

import pytest
import whole_programs
from binaries import NVCC
from harness import CUCELL
from test_cpu_execution import IN_ORDER

ARCHIVE = CUCELL.parent.parent / "tests/libsimulator.a"
QUICK = {
    "calls/recursion",
    "memory/device_heap",
    "numbers/half_precision",
    "waiting/lock_between_blocks",
    "warps/votes",
}
pytestmark = [
    pytest.mark.sanitized,
    pytest.mark.skipif(not ARCHIVE.exists(), reason="runs in make test-sanitized"),
]


def outputs(folder, source, flags=()):
    """With no checks but the default ones, which uses all cores, and with all of them."""
    (folder / "program.cu").write_text(source)
    architecture = [] if any("-arch" in flag for flag in flags) else ["-arch=sm_75"]
    options = [*architecture, *flags, "-lineinfo", "-Xfatbin", "-compress=false", "-w", "-I."]
    compiling = [NVCC, *options, "-c", folder / "program.cu", "-o", folder / "program.o"]
    subprocess.run(compiling, cwd=whole_programs.FOLDER, check=True)
    linking = ["clang++", "-fsanitize=address,undefined", "program.o", ARCHIVE]
    subprocess.run(linking, cwd=folder, check=True)
    for checks in ("", "sanitize,profile"):
        # Programs seldom free what they allocate, and the simulator keeps its modules to the end.
        options = f"{os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"
        env = {**os.environ, "CUCELL_SIMULATOR": checks, "ASAN_OPTIONS": options}
        yield subprocess.run(["./a.out"], cwd=folder, env=env, capture_output=True, text=True)


def test_blocks_on_several_cores(tmp_path):
    assert next(outputs(tmp_path, IN_ORDER)).stdout == "1111111"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in QUICK else [pytest.mark.slow])
        for name in whole_programs.NAMES
        if "-rdc=true" not in whole_programs.flags_of(name)
    ],
)
def test_whole_program(tmp_path, name):
    for done in outputs(tmp_path, whole_programs.source_of(name), whole_programs.flags_of(name)):
        answer = whole_programs.answer(done.stdout, done.returncode)
        assert answer == whole_programs.recorded_answer(name), done.stderr[-3000:]

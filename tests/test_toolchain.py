"""Finding nvcc, and `cucell doctor`."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

NVCC = os.environ.get("CUCELL_NVCC") or shutil.which("nvcc")
BARE = {"CUCELL_NVCC": None, "CUDA_HOME": None, "CUDA_PATH": None, "PATH": "/usr/bin:/bin"}
# Answers the driver's questions for one GPU of compute capability 8.6.
FAKE_DRIVER = """
int cuInit(void) { return 0; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGetAttribute(int *value, int which) { *value = which == 75 ? 8 : 6; return 0; }
"""


def place_nvcc(folder):
    folder.mkdir(parents=True)
    (folder / "nvcc").write_text(f'#!/bin/sh\nexec {NVCC} "$@"\n')
    (folder / "nvcc").chmod(0o755)
    return folder / "nvcc"


@pytest.mark.toolkit
def test_doctor_builds_and_runs_a_program(cli):
    done = cli("doctor")
    assert done.returncode == int("\nProblem" in done.stdout)
    for label in (
        "nvcc",
        "Toolkit +CUDA",
        "Host compiler",
        "Test program +built and ran",
        "Driver",
    ):
        assert any(re.match(label, line) for line in done.stdout.splitlines())


@pytest.mark.parametrize(
    ("variable", "origin"),
    [("CUCELL_NVCC", "CUCELL_NVCC"), ("CUDA_HOME", "CUDA_HOME"), ("CONDA_PREFIX", "conda")],
)
def test_variable_names_the_toolkit(cli, tmp_path, variable, origin):
    if variable == "CONDA_PREFIX" and Path("/usr/bin/nvcc").exists():
        pytest.skip("the nvcc on the PATH comes first")
    nvcc = place_nvcc(tmp_path / "my toolkit/bin")
    report = cli("doctor", env={**BARE, variable: tmp_path / "my toolkit"}).stdout
    assert f"{nvcc} (from {origin})" in report
    assert "built and ran" in report


def test_link_to_nvcc_on_the_path(cli, tmp_path):
    (tmp_path / "nvcc").symlink_to(NVCC)
    report = cli("doctor", env={**BARE, "PATH": f"{tmp_path}:/usr/bin:/bin"}).stdout
    assert "(from PATH)" in report
    assert "built and ran" in report


def test_wrong_setting_is_named(cli, start):
    done = cli("doctor", env={"CUCELL_NVCC": "/absent/nvcc"})
    assert done.returncode == 1
    assert "CUCELL_NVCC is /absent/nvcc" in done.stdout
    result = start(env={"CUCELL_NVCC": "/absent/nvcc"}).run("int main() {}")
    assert result.ename == "SetupError"


def test_missing_host_compiler_gets_its_fix(cli):
    done = cli("doctor", env={"CUCELL_NVCC": NVCC, "PATH": "/absent", "NVCC_CCBIN": "g++-absent"})
    assert done.returncode == 1
    assert "apt-get install g++" in done.stdout


@pytest.mark.sanitized
def test_a_changed_gpu_is_never_built_for_from_memory(cli, tmp_path):
    (tmp_path / "a.cu").write_text(
        '#include <stdio.h>\nint main() { printf("%d", __CUDA_ARCH_LIST__); }'
    )
    env = {"LD_LIBRARY_PATH": tmp_path, "CUCELL_DEVICE": "gpu"}
    for minor in (6, 6, 9):
        driver = FAKE_DRIVER.replace(": 6", f": {minor}")
        build = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", "libcuda.so.1"]
        subprocess.run(build, input=driver, text=True, cwd=tmp_path, check=True)
        assert cli("run", "a.cu", env=env).stdout == f"8{minor}0"


@pytest.mark.gpu
def test_doctor_lists_the_gpu(cli):
    report = cli("doctor").stdout
    assert ", sm_" in report
    assert "Problem" not in report

"""`cucell install` and `cucell uninstall`."""

import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from harness import CUCELL, child_env
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

pytestmark = pytest.mark.sanitized

KERNELS = "share/jupyter/kernels"
NO_ENVIRONMENT = dict.fromkeys(["JUPYTER_DATA_DIR", "XDG_DATA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"])


@pytest.fixture
def program(tmp_path):
    """A copy of the build in a prefix of its own, so that no test can touch a real one."""
    prefix = tmp_path / "own prefix"
    shutil.copytree(CUCELL.parent.parent / "lib/cucell", prefix / "lib/cucell")
    (prefix / "bin").mkdir()
    return Path(shutil.copy(CUCELL, prefix / "bin"))


@pytest.fixture
def cucell(program, tmp_path):
    def run(*arguments, env=None, succeeds=True, **options):
        env = child_env({**NO_ENVIRONMENT, "HOME": tmp_path / "home", **(env or {})})
        done = subprocess.run(
            [program, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True, **options
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stdout if succeeds else done.stderr

    return run


def specs(prefix):
    return KernelSpecManager(kernel_dirs=[str(prefix / KERNELS)], ensure_native_kernel=False)


def add_foreign_kernel(prefix, name):
    path = prefix / KERNELS / name / "kernel.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"argv": ["cucell-like"], "display_name": "Other"}))
    return path


def test_jupyter_reads_the_kernelspec(cucell, program, tmp_path):
    assert cucell("install", "--prefix", "p") == f"Installed p/{KERNELS}/cucell\n"
    spec = specs(tmp_path / "p").get_kernel_spec("cucell")
    assert spec.argv == [str(program), "kernel", "-f", "{connection_file}"]
    assert spec.display_name == "CUDA C++"
    assert spec.metadata["supported_encryption"] == ["curve"]
    for size in (32, 64):
        logo = Path(spec.resource_dir, f"logo-{size}x{size}.png").read_bytes()
        assert logo[16:24] == size.to_bytes(4, "big") * 2


@pytest.mark.parametrize(
    ("arguments", "env", "kernels"),
    [
        ([], {}, f"home/.local/{KERNELS}"),
        (["--user"], {}, f"home/.local/{KERNELS}"),
        (["--user"], {"XDG_DATA_HOME": "xdg"}, "xdg/jupyter/kernels"),
        (["--user"], {"XDG_DATA_HOME": "xdg", "JUPYTER_DATA_DIR": "data"}, "data/kernels"),
        (["--sys-prefix"], {"CONDA_PREFIX": "conda"}, f"conda/{KERNELS}"),
        (["--sys-prefix"], {"CONDA_PREFIX": "conda", "VIRTUAL_ENV": "venv"}, f"venv/{KERNELS}"),
    ],
)
def test_places(cucell, tmp_path, arguments, env, kernels):
    env = {name: tmp_path / folder for name, folder in env.items()}
    cucell("install", *arguments, env=env)
    assert list(tmp_path.rglob("cucell/kernel.json")) == [tmp_path / kernels / "cucell/kernel.json"]
    cucell("uninstall", *arguments, env=env)
    assert os.listdir(tmp_path / kernels) == []


def test_sys_prefix_prefers_the_environment_that_holds_cucell(cucell, program, tmp_path):
    prefix = program.parent.parent
    (prefix / "pyvenv.cfg").touch()
    cucell("install", "--sys-prefix", env={"CONDA_PREFIX": tmp_path / "base"})
    assert list(specs(prefix).find_kernel_specs()) == ["cucell"]


def test_a_variant_runs_cells_with_its_own_defaults(cucell, tmp_path):
    variables = ["--env", "CUCELL_COMPILER_ARGS=-DLAB=7 -O1", "--env", "COURSE=Rechner für alle"]
    naming = ["--name", "CS-101", "--display-name", "CUDA (Übung)"]
    cucell("install", "--prefix", "p", *naming, *variables, env={"LC_ALL": "C"})
    manager = KernelManager(kernel_name="cs-101", kernel_spec_manager=specs(tmp_path / "p"))
    assert manager.kernel_spec.display_name == "CUDA (Übung)"

    code = """#include <stdio.h>
        #include <stdlib.h>
        int main() { printf("%d %s", LAB, getenv("COURSE")); }"""
    seen = []
    manager.start_kernel(cwd=tmp_path, env=child_env())
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=30)
        client.execute_interactive(code, output_hook=seen.append, timeout=120)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    assert "".join(message["content"].get("text", "") for message in seen) == "7 Rechner für alle"


def test_reinstalling_replaces_a_variant(cucell, tmp_path):
    cucell("install", "--prefix", "p", "--name", "lab", "--env", "OLD=1")
    cucell("install", "--prefix", "p", "--name", "lab", "--env", "NEW=a=b", "--env", "EMPTY=")
    spec = specs(tmp_path / "p").get_kernel_spec("lab")
    assert (spec.display_name, spec.env) == ("CUDA C++ (lab)", {"NEW": "a=b", "EMPTY": ""})


def test_everyone_can_read_a_shared_install(cucell, tmp_path):
    cucell("install", "--prefix", "p", umask=0o077)
    (tmp_path / "p" / KERNELS / "cucell/kernel.json").chmod(0o600)
    cucell("install", "--prefix", "p", umask=0o077)
    paths = [tmp_path / "p", *(tmp_path / "p").rglob("*")]
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    assert modes == {(True, 0o755), (False, 0o644)}


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize("name", ["", ".", "..", "../up", "a/b", "a b", "a\n", "é"])
def test_bad_names_are_refused(cucell, tmp_path, command, name):
    message = cucell(command, "--prefix", "p", "--name", name, succeeds=False)
    assert "cannot name a kernel" in message
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--user", "--prefix", "p"], "only one of"),
        (["--prefix", ""], "needs a folder"),
        (["--sys-prefix"], "No virtual or conda environment"),
        (["--env", "NOVALUE"], "NAME=VALUE"),
        (["--env", "=1"], "NAME=VALUE"),
        (["--bogus"], "--bogus"),
        (["stray"], "stray"),
        (["--prefix", "own prefix/bin/cucell"], "Cannot create"),
    ],
)
def test_mistakes_are_named_and_write_nothing(cucell, tmp_path, arguments, message):
    assert message in cucell("install", *arguments, succeeds=False)
    assert os.listdir(tmp_path) == ["own prefix"]


def test_another_kernel_is_never_replaced_or_removed(cucell, tmp_path):
    foreign = add_foreign_kernel(tmp_path / "p", "python3")
    before = foreign.read_text()
    place = ["--prefix", "p", "--name", "Python3"]
    assert "another kernel" in cucell("install", *place, succeeds=False)
    assert "no such cucell kernel" in cucell("uninstall", *place, succeeds=False)
    assert foreign.read_text() == before


def test_uninstall_removes_one_variant_or_all(cucell, tmp_path):
    add_foreign_kernel(tmp_path / "p", "cucell-lookalike")
    for name in ("cucell", "a", "b"):
        cucell("install", "--prefix", "p", "--name", name)
    cucell("uninstall", "--prefix", "p", "--name", "a")
    assert sorted(os.listdir(tmp_path / "p" / KERNELS)) == ["b", "cucell", "cucell-lookalike"]
    cucell("uninstall", "--prefix", "p")
    assert os.listdir(tmp_path / "p" / KERNELS) == ["cucell-lookalike"]


def test_uninstall_removes_a_link_and_not_its_target(cucell, tmp_path):
    cucell("install", "--prefix", "shared")
    (tmp_path / "p" / KERNELS).mkdir(parents=True)
    (tmp_path / "p" / KERNELS / "cucell").symlink_to(tmp_path / "shared" / KERNELS / "cucell")
    cucell("uninstall", "--prefix", "p")
    assert os.listdir(tmp_path / "p" / KERNELS) == []
    assert list(specs(tmp_path / "shared").find_kernel_specs()) == ["cucell"]

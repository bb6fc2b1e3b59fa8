"""The wheel and the sdist are fit to publish: their metadata, licence duties and extra."""

import email
import hashlib
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import ROOT, child_env


def run(*argv, cwd=ROOT, **variables):
    outer = dict.fromkeys(["PYTHONPATH", "MAKEFLAGS", "MAKELEVEL", "BUILD", "STATIC"])
    env = child_env(outer | variables)
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def backend(code):
    return run(sys.executable, "-c", f"import backend, licences; {code}", PYTHONPATH="packaging")


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    return folder / backend(f"print(backend.build_sdist({str(folder)!r}), end='')")


def test_sdist_metadata(sdist):
    with tarfile.open(sdist) as archive:
        text = archive.extractfile(f"{sdist.name.removesuffix('.tar.gz')}/PKG-INFO").read().decode()
        assert {(m.uid, m.uname, m.mode & 0o044) for m in archive} == {(0, "", 0o044)}
    about = email.message_from_string(text)
    assert about["Description-Content-Type"] == "text/markdown"
    assert about.get_payload() == (ROOT / "README.md").read_text()
    assert (about["License-Expression"], about["Provides-Extra"]) == ("MIT", "nvcc")
    assert "License-Expression" in about.get_all("Dynamic")
    (toolkit,) = (each for each in about.get_all("Requires-Dist") if "cuda-toolkit" in each)
    parts = re.fullmatch(r'cuda-toolkit\[(.*)\]==13\.0\.\*; extra == "nvcc"', toolkit)[1]
    assert {"nvcc", "crt", "nvvm", "cudart", "cccl"} <= set(parts.split(","))


def test_licences_follow_the_libraries():
    named = backend(
        "print(licences.expression('MIT', {'zeromq3': '4.3.4-6', 'zlib': '1:1.2'}));"
        "print(licences.expression('MIT', {'zeromq3': '4.3.5-1build2'}))"
    )
    assert named == "MIT AND LGPL-3.0-or-later AND Zlib\nMIT AND MPL-2.0\n"
    with pytest.raises(AssertionError, match="novelty is linked in"):
        backend("licences.expression('MIT', {'novelty': '1'})")


def slow(test):
    return pytest.mark.slow(pytest.mark.xdist_group("publishing")(test))


@pytest.fixture(scope="module")
def wheel(sdist):
    """Built from the sdist, which proves that one complete."""
    build = ["wheel", "--no-deps", "--no-cache-dir", sdist]
    run(sys.executable, "-m", "pip", *build, cwd=sdist.parent, STATIC=1)
    (path,) = sdist.parent.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def documents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(wheel.parent / "unpacked")
    return next(wheel.parent.glob("unpacked/*.data/data/share/doc/cucell"))


def new_venv(folder):
    run(sys.executable, "-m", "venv", folder)
    return lambda *wanted: run(folder / "bin/pip", "install", *wanted, cwd=folder)


@slow
def test_twine_accepts_both(sdist, wheel, tmp_path):
    new_venv(tmp_path)("twine")
    assert run(tmp_path / "bin/twine", "check", "--strict", sdist, wheel).count("PASSED") == 2


@slow
def test_wheel_names_its_licences_and_holds_the_lgpl_source(wheel, documents):
    (info,) = wheel.parent.glob("unpacked/*.dist-info")
    about = email.message_from_string((info / "METADATA").read_text())
    named = set(about["License-Expression"].split(" AND "))
    assert {"MIT", "LGPL-2.1-or-later", "LGPL-2.1-only", "Apache-2.0"} <= named
    texts = [info / "licenses" / name for name in about.get_all("License-File")]
    assert {"LICENSE", "NOTICE", "LGPL-2.1", "GPL-3"} <= {t.name for t in texts if t.is_file()}

    versions = dict(line.split() for line in (documents / "LIBRARIES").read_text().splitlines())
    for name in ("glib2.0", "libpgm", "zeromq3"):
        control = (documents / f"source/{name}_{versions[name]}.dsc").read_text()
        files = re.findall(r"^ ([0-9a-f]{64}) \d+ (\S+)$", control, re.MULTILINE)
        assert any(".orig." in file for _, file in files)
        for digest, file in files:
            assert hashlib.sha256((documents / "source" / file).read_bytes()).hexdigest() == digest


@slow
def test_the_wheels_source_relinks_with_a_changed_library(documents, tmp_path):
    run("tar", "xf", *documents.glob("source/cucell-*.tar.gz"), cwd=tmp_path)
    library = Path(run("cc", "-print-file-name=libglib-2.0.a").strip()).read_bytes()
    changed = library.replace(b"failed to allocate", b"FAILED TO ALLOCATE")
    (tmp_path / "libglib-2.0.a").write_bytes(changed)
    (source,) = tmp_path.glob("cucell-*")
    run("make", "-j2", "STATIC=1", "CFLAGS=-O0", f"LDFLAGS=-L{tmp_path}", cwd=source)
    assert b"FAILED TO ALLOCATE" in (source / "build/bin/cucell").read_bytes()
    assert run(source / "build/bin/cucell", "--version").startswith("cucell ")


EXTRA, PYTORCHS_PIN = "cucell[nvcc]", "cuda-toolkit[cudart,cupti]==13.0.2"


@slow
@pytest.mark.parametrize("order", [[EXTRA], [PYTORCHS_PIN, EXTRA], [EXTRA, PYTORCHS_PIN]], ids=str)
def test_the_extra_installs_a_compiler_that_works(wheel, tmp_path, order):
    install = new_venv(tmp_path)
    for requirement in (wheel, *order):
        install(requirement)
    (site,) = tmp_path.glob("lib/python*/site-packages")
    for part in ("cuda_nvcc", "cuda_crt", "nvvm", "cuda_runtime", "cuda_cccl"):
        assert list(site.glob(f"nvidia_{part}-13.0.*")), part
    (tmp_path / "a.cu").write_text(
        "#include <cstdio>\n#include <cuda/std/array>\n__global__ void k() {}\n"
        'int main() { printf("%d", cuda::std::array<int, 1>{CUDART_VERSION}[0]); }'
    )
    argv = [tmp_path / "bin/cucell", "run", "a.cu", "--sass"]
    assert run(*argv, cwd=tmp_path, CUCELL_NVCC=site / "nvidia/cu13") == "13000"

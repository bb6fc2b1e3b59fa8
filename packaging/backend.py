"""The PEP 517 backend: a wheel holds python/ and whatever `make install` installs.

The program is linked to this machine's shared libraries, unless STATIC=1 is in the environment,
as it is for `make wheel`.
"""

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PROJECT = tomllib.loads(Path("pyproject.toml").read_text())["project"]
STEM = f"{PROJECT['name']}-{PROJECT['version']}"
SOURCES = ["LICENSE", "Makefile", "README.md", "pyproject.toml", "tasks.mk"]
SOURCES += ["include", "kernel", "kernelspec", "packaging", "python", "src"]


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as temporary:
        prefix = make_install(Path(temporary))
        tag = f"py3-none-{platform_tag(prefix)}"
        name = f"{STEM}-{tag}.whl"
        files = files_under(Path("python"), "") | native_files(prefix)
        write_wheel(Path(wheel_directory, name), files, tag)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{STEM}.tar.gz"
    with (
        tarfile.open(Path(sdist_directory, name), "w:gz") as archive,
        tempfile.NamedTemporaryFile("w") as info,
    ):
        for source in SOURCES:
            archive.add(source, f"{STEM}/{source}", filter=unless_bytecode)
        print(metadata(), file=info, flush=True)
        archive.add(info.name, f"{STEM}/PKG-INFO")
    return name


def unless_bytecode(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if "__pycache__" in member.name else member


def make_install(temporary: Path) -> Path:
    build = os.environ.get("BUILD", temporary / "build")
    prefix = temporary / "prefix"
    variables = [f"BUILD={build}", f"PREFIX={prefix}", "DESTDIR=", "LDFLAGS=-s", "CFLAGS=-O2"]
    # An outer make's options and variables would override these.
    env = os.environ | {"MAKEFLAGS": ""}
    if subprocess.call(["make", "-s", f"-j{os.cpu_count()}", "install", *variables], env=env):
        sys.exit(1)  # make has said why, which a traceback would bury
    return prefix


def platform_tag(prefix: Path) -> str:
    if not os.environ.get("STATIC"):
        return f"linux_{platform.machine()}"
    programs = [path for path in prefix.rglob("*") if path.is_file() and os.access(path, os.X_OK)]
    versions = subprocess.check_output(["readelf", "--version-info", *programs], text=True)
    newest = max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", versions))
    return f"manylinux_2_{newest}_{platform.machine()}"


def files_under(folder: Path, destination: str) -> dict[str, Path]:
    return {
        f"{destination}{path.relative_to(folder)}": path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def native_files(prefix: Path) -> dict[str, Path]:
    data = f"{STEM}.data/data/"
    # `pip install --target` drops lib/ and keeps only what is in lib/python/, which it moves to
    # the top. A second copy of the small helpers there ends up in the right place.
    for_target = files_under(prefix / "lib", f"{data}lib/python/lib/")
    return files_under(prefix, data) | for_target


def metadata() -> str:
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {PROJECT['name']}",
        f"Version: {PROJECT['version']}",
        f"Summary: {PROJECT['description']}",
        f"License-Expression: {PROJECT['license']}",
        "License-File: LICENSE",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in PROJECT["dependencies"]),
    ]
    return "\n".join(lines) + "\n"


def write_wheel(path: Path, files: dict[str, Path], tag: str) -> None:
    info = f"{STEM}.dist-info"
    wheel = f"Wheel-Version: 1.0\nGenerator: cucell\nRoot-Is-Purelib: false\nTag: {tag}\n"
    with zipfile.ZipFile(path, "w") as archive:
        record = [
            *(
                add_file(archive, name, source.read_bytes(), os.access(source, os.X_OK))
                for name, source in files.items()
            ),
            add_file(archive, f"{info}/licenses/LICENSE", Path("LICENSE").read_bytes()),
            add_file(archive, f"{info}/METADATA", metadata().encode()),
            add_file(archive, f"{info}/WHEEL", wheel.encode()),
            f"{info}/RECORD,,\n",
        ]
        add_file(archive, f"{info}/RECORD", "".join(record).encode())


def add_file(archive: zipfile.ZipFile, name: str, content: bytes, executable: bool = False) -> str:
    """Returns the file's line of RECORD."""
    member = zipfile.ZipInfo(name)
    member.external_attr = (0o100755 if executable else 0o100644) << 16
    archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"

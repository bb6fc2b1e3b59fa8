"""Gives a kernel a small or read-only file system that only it can see."""

import contextlib
import functools
import subprocess
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@functools.cache
def _can_mount():
    try:
        probe = subprocess.run([*UNSHARE, "mount", "-t", "tmpfs", "x", "/tmp"], capture_output=True)
    except FileNotFoundError:
        return False
    return probe.returncode == 0


def mounting(folder, options):
    """A Session's `wrapper` that mounts an empty tmpfs on `folder`."""
    if not _can_mount():
        pytest.skip("needs a mount namespace of its own")
    folder.mkdir(exist_ok=True)
    script = 'mount -t tmpfs -o "mode=700,$1" disk "$2" && shift 2 && exec "$@"'
    return [*UNSHARE, "sh", "-c", script, "sh", options, str(folder)]


def as_seen_by(session, path):
    return Path(f"/proc/{session.pid}/root{path}")


@contextlib.contextmanager
def filled(session, folder, leaving=0):
    """Takes all but `leaving` bytes of the disk that `mounting` put on `folder`."""
    filler = as_seen_by(session, folder / "filler")
    with filler.open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 20))
        file.truncate(max(0, file.tell() - leaving))
    try:
        yield
    finally:
        filler.unlink()

"""This process's one child kernel. It lives in this module so that it survives %reload_ext."""

import atexit
import os
import shlex
import sys
import threading
from enum import Enum

from .child import Child, Json
from .errors import failure
from .exchange import Exchange


class Notebook:
    def __init__(self) -> None:
        self.workdir = ""
        self._child: Child | None = None
        self._defaults: list[str] = []
        self._lock = threading.RLock()

    def _environment(self) -> dict[str, str]:
        workdir = {"CUCELL_WORKDIR": self.workdir} if self.workdir else {}
        return {**os.environ, **workdir, "CUCELL_PYTHON": sys.executable}

    def start(self) -> Child:
        """Returns the child. If none is alive, starts one and replays %cuda_defaults."""
        with self._lock:
            child = self._child
            if child is None or not child.is_alive():
                self.stop()
                child = self._child = Child(self._environment())
                for line in self._defaults:
                    self.run(line, silent=True)
            return child

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.close()

    def run(self, code: str, count: int = 0, **options: bool) -> None:
        """Runs a cell in the current folder and environment, and raises if it fails."""
        # Unlike getcwd(), this also names a folder that has been deleted.
        cwd = os.readlink("/proc/self/cwd")
        place: Json = {"cwd": cwd, "env": self._environment(), "execution_count": count}
        place["thread"] = threading.get_native_id()
        content = {"code": code, "store_history": False, "stop_on_error": False, **options}
        reply = self._exchange(content, {"cucell": place})
        if reply["status"] != "ok":
            raise failure(reply["ename"], reply["evalue"], reply["traceback"])

    def _exchange(self, content: Json, metadata: Json) -> Json:
        with self._lock:
            try:
                return Exchange(self.start()).run(content, metadata)
            except BaseException:
                self.stop()  # it may still be running the cell, which nobody now listens to
                raise

    def change_defaults(self, flags: str, silent: bool = False) -> None:
        line = f"%cuda_defaults {flags}"
        self.run(line, silent=silent)
        self._defaults = [*(earlier for earlier in self._defaults if earlier != line), line]


notebook = Notebook()
atexit.register(notebook.stop)


class Profiler(Enum):
    """Nsight Compute or Nsight Systems."""

    NCU = "ncu"
    NSYS = "nsys"


def set_defaults(
    profiler: Profiler | str | None = None,
    compiler_args: str | None = None,
    profiler_args: str | None = None,
    device: str | None = None,
) -> None:
    """Sets the flags of cells that do not give their own, as %cuda_defaults does.

    An argument that is None keeps its present default.
    """
    values = {
        "--profiler": profiler and getattr(profiler, "value", profiler),
        "--compiler-args": compiler_args,
        "--profiler-args": profiler_args,
        "--device": device,
    }
    words = [word for pair in values.items() if pair[1] is not None for word in map(str, pair)]
    notebook.change_defaults(shlex.join(words).replace("\n", " "), silent=True)

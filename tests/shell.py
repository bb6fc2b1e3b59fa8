"""An interactive bash on a terminal of its own. Used by the tests and the benchmarks."""

import contextlib
import os
import pty
import re
import select
import shlex
import subprocess
import termios
import time

import psutil
from harness import CUCELL, child_env, is_gone, uncoloured, wait_until

PROMPT = re.compile(r"<status (\d+)>")


def servers_under(tmpdir):
    """The processes that serve `cucell run` with this TMPDIR."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            is_server = process.cmdline()[1:2] == ["--serve-terminal"]
            if is_server and process.environ().get("TMPDIR") == str(tmpdir):
                found.append(process)
    return found


class Shell:
    """Has the binary under test as `cucell`."""

    def __init__(self, cwd, env=None):
        self.tmpdir = cwd / "tmp"
        self.tmpdir.mkdir(exist_ok=True)
        self._unread = b""
        self._keys, terminal = pty.openpty()
        modes = termios.tcgetattr(terminal)
        modes[1] &= ~termios.OPOST
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(terminal, termios.TCSANOW, modes)
        own = {"PS1": "<status $?>", "PROMPT_COMMAND": None, "HISTFILE": "", "TMPDIR": self.tmpdir}
        self._bash = subprocess.Popen(
            ["bash", "--norc", "--noediting", "-i"],
            cwd=cwd,
            env=child_env({**own, **(env or {})}),
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        )
        os.close(terminal)
        self.finish()
        self.run(f"hash -p {shlex.quote(str(CUCELL))} cucell")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """Closes the terminal's window, and waits for what that ends."""
        if self._bash.returncode is None:
            servers = self.servers()
            os.close(self._keys)
            self._bash.wait(60)
            wait_until(lambda: all(map(is_gone, servers)), 60)

    def servers(self):
        return servers_under(self.tmpdir)

    def type(self, keys):
        os.write(self._keys, keys.encode())

    def read_until(self, pattern, timeout=120):
        """The text before the pattern, and the match."""
        deadline = time.monotonic() + timeout
        while not (match := re.search(pattern, text := self._unread.decode("latin-1"))):
            if not select.select([self._keys], [], [], max(0, deadline - time.monotonic()))[0]:
                raise TimeoutError(f"{pattern} did not come after: {text[-3000:]}")
            self._unread += os.read(self._keys, 1 << 16)
        before, self._unread = self._unread[: match.start()], self._unread[match.end() :]
        without_status_lines = re.sub(r"(?s)\r\x1b\[K.*\r\x1b\[K", "", before.decode())
        return uncoloured(without_status_lines), match

    def finish(self):
        """The exit status and the output of the command that is running."""
        text, prompt = self.read_until(PROMPT)
        return int(prompt[1]), text

    def run(self, line):
        self.type(f"{line}\n")
        return self.finish()

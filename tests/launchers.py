"""Stand-ins for remote launchers: `launchers.py shell|ranks COMMAND...`.

Both copy the streams, as the real ones do, and pass on no signal.
"""

import os
import select
import subprocess
import sys
import threading
from subprocess import DEVNULL, PIPE

RANKS = 3


def like_ssh(words):
    """The words go through a shell, in another folder and with another environment."""
    options = {"cwd": "/", "env": {"PATH": "/usr/bin:/bin"}, "start_new_session": True}
    return [subprocess.Popen(" ".join(words), shell=True, stdin=PIPE, stdout=PIPE, **options)]


def like_mpirun(words):
    """Only the first rank gets the input."""
    return [
        subprocess.Popen(
            words,
            env={**os.environ, "RANK": str(rank)},
            stdin=DEVNULL if rank else PIPE,
            stdout=PIPE,
        )
        for rank in range(RANKS)
    ]


def copy_input(to):
    while block := os.read(0, 4096):
        os.write(to.fileno(), block)
    to.close()


def main(kind, *words):
    ranks = {"shell": like_ssh, "ranks": like_mpirun}[kind](words)
    threading.Thread(target=copy_input, args=[ranks[0].stdin], daemon=True).start()
    outputs = [rank.stdout for rank in ranks]
    while outputs:
        for output in select.select(outputs, [], [])[0]:
            if block := os.read(output.fileno(), 4096):
                os.write(1, block)
            else:
                outputs.remove(output)
    os._exit(max(rank.wait() & 0xFF for rank in ranks))


if __name__ == "__main__":
    main(*sys.argv[1:])

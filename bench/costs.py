"""What cucell costs besides a cell's time: start-up, memory, watching, and a whole class at once."""

import contextlib
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import cells
import psutil
import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session as Wire
from sides import PEER, Side, has_gpu, open_side, run_cli

from harness import CUCELL  # isort: skip

STUDENTS = 30


def _time_to_kernel_info(command: list[str]) -> tuple[float, int]:
    """jupyter_client retries a connection only every 100 ms, so this uses its wire format alone."""
    with tempfile.TemporaryDirectory() as folder, zmq.Context() as context:
        file, info = write_connection_file(f"{folder}/c.json", ip="127.0.0.1", key=b"key")
        wire = Wire(key=b"key")
        with context.socket(zmq.DEALER) as shell:
            shell.reconnect_ivl, shell.linger = 1, 0
            shell.connect(f"tcp://127.0.0.1:{info['shell_port']}")
            wire.send(shell, "kernel_info_request")
            began = time.perf_counter()
            kernel = subprocess.Popen(
                [*command, "-f", file], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            wire.recv(shell, mode=0)
            seconds = time.perf_counter() - began
        time.sleep(1.5)
        resident = psutil.Process(kernel.pid).memory_info().rss
        kernel.terminate()
        kernel.wait()
    return seconds, resident


def start_up() -> str:
    commands = ([str(CUCELL), "kernel"], [sys.executable, "-m", "ipykernel"])
    runs = [[_time_to_kernel_info(command) for command in commands] for _ in range(3)]
    (ours, our_memory), (peer, peer_memory) = (
        map(median, zip(*side, strict=True)) for side in zip(*runs, strict=True)
    )
    return (
        f"Start to kernel_info: {ours * 1000:.1f} ms, ipykernel {peer * 1000:.0f} ms, "
        f"{peer / ours:.0f}x. Idle kernel: {our_memory / 1e6:.1f} MB resident, "
        f"ipykernel {peer_memory / 1e6:.0f} MB."
    )


START_PROBE = """#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
__global__ void kernel() {}
int main(int argc, char **argv) {
    timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    double now = t.tv_sec + t.tv_nsec * 1e-9;
    if (argc > 9) kernel<<<1, 1>>>();
    if (argc > 1) return printf("%.6f\\n", now - atof(argv[1])) < 0;
    char text[40];
    snprintf(text, sizeof text, "%.6f", now);
    execl(argv[0], argv[0], text, (char *)0);
}
"""


def _watched_and_plain(code: str) -> tuple[float, float]:
    """The median of the number that a program prints, under cucell and built by plain nvcc."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "p.cu").write_text(code)
        native = ["-arch=native"] if has_gpu() else []
        subprocess.run(["nvcc", "-O2", *native, "p.cu", "-o", "plain"], cwd=folder, check=True)
        env = {"CUCELL_CACHE_DIR": folder}
        watched, plain = [], []
        for _ in range(5):
            watched.append(float(run_cli("run", "p.cu", "-c", "-O2", cwd=folder, env=env).stdout))
            plain.append(float(subprocess.check_output([f"{folder}/plain"])))
    return median(watched), median(plain)


def watching() -> str:
    watched, plain = _watched_and_plain(START_PROBE)
    report = f"From exec to main: {watched * 1000:.2f} ms watched, {plain * 1000:.2f} ms plain."
    if has_gpu():
        watched, plain = _watched_and_plain(cells.text_of("launches").split("\n", 1)[1])
        report += f" An empty launch: {watched * 1e6:.2f} us watched, {plain * 1e6:.2f} us plain"
        report += f" ({(watched / plain - 1) * 100:+.1f}%)."
    return report


def _gpu_memory() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query).split()[0]) if has_gpu() else 0


def _class_of(name: str) -> str:
    idle_seconds, rounds = 12, 3
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(STUDENTS) as pool:
        env = {"CUCELL_IDLE_SECONDS": str(idle_seconds)}
        sides = [stack.enter_context(open_side(name, env)) for _ in range(STUDENTS)]
        work = [cells.Editable(cells.text_of("vector_add")) for _ in sides]
        times: list[float] = []
        for turn in range(rounds + 1):
            timed = list(pool.map(Side.run, sides, [cell.edit() for cell in work]))
            if any("error" in each.output.lower() for each in timed):
                raise SystemExit(f"A cell failed: {timed}")
            times += [each.seconds for each in timed] * (turn > 0)
            time.sleep(8 if name != PEER else 0)
        active = sum(side.memory() for side in sides), _gpu_memory()
        time.sleep(idle_seconds - 4 if name != PEER else 0)
        idle = sum(side.memory() for side in sides), _gpu_memory()
    memory = " | ".join(f"{host / 1e6:.0f} MB, GPU {gpu} MiB" for host, gpu in (active, idle))
    return f"| {name} | {median(times) * 1000:.0f} ms | {max(times) * 1000:.0f} ms | {memory} |"


def classroom() -> str:
    head = f"| {STUDENTS} edited cells at once | Median | Worst | Between cells | Idle |\n"
    return head + "|---" * 5 + "|\n" + "\n".join(map(_class_of, (PEER, "kernel")))


CASES = {case.__name__: case for case in (start_up, watching, classroom)}

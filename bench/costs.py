"""What cucell costs besides a build: start-up, memory, watching, output, and its other features."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import cells
import psutil
import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session as Wire
from sides import PEER, Session, Side, has_gpu, open_side, reply_time, run_cli

from harness import CUCELL, memory_mb, wait_until  # isort: skip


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


def _median_ms(side: Side, code: str, pause: float = 0.0, rounds: int = 7) -> float:
    """Leaves out a first run, which builds the cell."""
    times = []
    for _ in range(rounds + 1):
        time.sleep(pause)
        times.append(side.run(code).seconds)
    return median(times[1:]) * 1000


def extension() -> str:
    loads = []
    for name in ("cucell", PEER) * 3:
        with Session("python") as notebook:
            notebook.run("pass")
            loaded = notebook.run(f"%load_ext {name}")
            loads.append((reply_time(loaded) - loaded.sent) * 1000)
    with open_side("kernel") as native, open_side("extension") as relayed:
        code = "%cuda_defaults --reset"
        ours, direct = (_median_ms(side, code, 0.1, 21) for side in (relayed, native))
        python = _median_ms(relayed, "pass", 0.1, 21)
    return (
        f"%load_ext: {median(loads[::2]):.0f} ms, {PEER} {median(loads[1::2]):.0f} ms. "
        f"A cell with no work: {direct:.1f} ms in the kernel, {ours:.1f} ms in the extension, "
        f"of which ipykernel takes {python:.1f} ms."
    )


def timeline() -> str:
    if not has_gpu():
        return "--timeline needs a GPU."
    code = cells.Editable(cells.text_of("hello")).code()
    with open_side("kernel") as side:
        plain, traced = (
            _median_ms(side, code.replace("%%cuda", f"%%cuda {flags}"), 1, 5)
            for flags in ("", "--timeline")
        )
    return f"A small cell: {traced:.0f} ms with --timeline, {plain:.0f} ms without."


def completion() -> str:
    def ask(notebook: Session, kind: str, code: str) -> tuple[float, dict]:
        result = notebook.collect(notebook.post(kind, {"code": code, "cursor_pos": len(code)}))
        return (reply_time(result) - result.sent) * 1000, result.reply

    questions = [
        ("complete_request", "cuda"),
        ("inspect_request", "cudaMallocManaged("),
        ("complete_request", "#include <cuda.h>\ncuMem"),
        ("complete_request", cells.text_of("long") + "mix1"),
    ]
    with Session() as notebook:
        wait_until(lambda: ask(notebook, "complete_request", "#include <cuda_run")[1]["matches"])
        times = [ask(notebook, *question)[0] for question in questions]
    return f"Tab and Shift+Tab, each for the first time: {min(times):.1f} to {max(times):.1f} ms."


FLOODS = {
    "64 KiB blocks": "static char text[65536]; memset(text, 'x', sizeof text);"
    " for (long n = 0; n < SIZE; n += sizeof text) fwrite(text, 1, sizeof text, stdout);",
    "80-byte lines": f'for (long n = 0; n < SIZE;) n += printf("%ld {"x" * 69}\\n", n);',
}


def output() -> str:
    reports = []
    for name, loop in FLOODS.items():
        code = f"%%cuda\n#include <stdio.h>\n#include <string.h>\nint main() {{ {loop} }}"
        with open_side("kernel") as side:
            side.run(code.replace("SIZE", "1"))
            seconds = side.run(code.replace("SIZE", "1000000000")).seconds
            peak = memory_mb(side.session.pid, "VmHWM") * 2**20 / 1e6
        reports.append(f"in {name}, {1000 / seconds:.0f} MB/s with the kernel at {peak:.0f} MB")
    return f"A program prints 1 GB: {'; '.join(reports)}."


def cell_size() -> str:
    rows = [f"| Lines in an edited cell | {PEER} | kernel | Kernel, unchanged |", "|---" * 4 + "|"]
    with open_side(PEER) as peer, open_side("kernel") as ours:
        for scale in (0.1, 1, 10):
            cell = cells.Editable(cells.long_program(scale))
            ours.run(cell.code())
            ours.rest()
            code = cell.edit()
            times = [side.run(code).seconds * 1000 for side in (ours, peer, ours)]
            shown = " | ".join(f"{times[index]:.0f} ms" for index in (1, 0, 2))
            rows.append(f"| {code.count(chr(10))} | {shown} |")
    return "\n".join(rows)


CASES = (start_up, watching, extension, timeline, completion, output, cell_size)

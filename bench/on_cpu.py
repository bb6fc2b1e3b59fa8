"""Kernels on the CPU, with the default checks on, against other ways to run them there."""

import ctypes
import importlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import geometric_mean, median

import cells
import numpy
from sides import open_side, run_cli

FOLDER = Path(__file__).resolve().parent / "workloads"
# The first launch is left out: it is where PoCL compiles, and where both touch new pages.
LAUNCHES = 4
LARGE = {
    "vector_add": 1 << 24,
    "reduction": 1 << 24,
    "stencil": 4096,
    "histogram": 1 << 24,
    "transpose": 4096,
    "n_body": 8192,
}
SMALL = {
    "vector_add": 1 << 14,
    "reduction": 1 << 12,
    "stencil": 128,
    "histogram": 1 << 16,
    "transpose": 64,
    "n_body": 512,
}
PRODUCTS = {"naive_product": 1024, "tiled_product": 1024}


@dataclass
class Workload:
    name: str
    n: int
    input_count: int
    output_count: int
    grid: tuple[int, int]
    block: tuple[int, int]
    output_type: type = numpy.float32

    @cached_property
    def input(self) -> numpy.ndarray:
        return numpy.random.default_rng(1).random(self.input_count, numpy.float32)

    def new_output(self) -> numpy.ndarray:
        return numpy.zeros(self.output_count, self.output_type)


def workload(name: str, n: int) -> Workload:
    line, square = ((n // 256, 1), (256, 1)), ((n // 16, n // 16), (16, 16))
    shapes = {
        "naive_product": (2 * n * n, n * n, *square),
        "tiled_product": (2 * n * n, n * n, *square),
        "vector_add": (2 * n, n, *line),
        "reduction": (n, n // 256, *line),
        "stencil": (n * n, n * n, *square),
        "histogram": (n, 256, (n // 16384, 1), (256, 1), numpy.int32),
        "transpose": (n * n, n * n, *square),
        "n_body": (4 * n, 3 * n, *line),
    }
    return Workload(name, n, *shapes[name])


@dataclass
class Outcome:
    seconds: float
    output: numpy.ndarray
    extra_bytes: int = 0


def seconds_of(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def in_cucell(work: Workload, folder: Path) -> Outcome:
    work.input.tofile(folder / "input")
    words = (work.name, work.n, work.new_output().nbytes, *work.grid, *work.block, LAUNCHES)
    flags = ("--device", "cpu", "--args", " ".join(map(str, words)))
    env = {"CUCELL_CACHE_DIR": folder / "cache"}
    done = run_cli("run", FOLDER / "kernels.cu", *flags, cwd=folder, env=env, timeout=900)
    if done.returncode != 0:
        raise SystemExit(f"{work.name} failed:\n{done.stderr}")
    _, *seconds, extra_bytes = map(float, done.stdout.split())
    output = numpy.fromfile(folder / "output", work.output_type)
    return Outcome(median(seconds), output, int(extra_bytes))


def in_c(work: Workload, folder: Path) -> Outcome:
    library = folder / f"{work.name}.so"
    command = ["cc", "-O2", "-shared", "-fPIC", FOLDER / "product.c", "-o", library]
    subprocess.run(command, check=True)
    product, output = ctypes.CDLL(str(library)).product, work.new_output()
    arguments = (work.input.ctypes, output.ctypes, ctypes.c_long(work.n))
    return Outcome(median(seconds_of(lambda: product(*arguments)) for _ in range(3)), output)


def in_pocl(work: Workload, _: Path) -> Outcome:
    import pyopencl as cl

    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    context = cl.Context(platform.get_devices(cl.device_type.CPU)[:1])
    queue, output = cl.CommandQueue(context), work.new_output()
    kernel = cl.Kernel(cl.Program(context, (FOLDER / "kernels.cl").read_text()).build(), work.name)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, 0, a) for a in (work.input, output)]
    kernel.set_args(*buffers, numpy.int32(work.n))
    threads = (work.grid[0] * work.block[0], work.grid[1] * work.block[1])

    def launch() -> float:
        cl.enqueue_copy(queue, buffers[1], output)
        return seconds_of(
            lambda: cl.enqueue_nd_range_kernel(queue, kernel, threads, work.block).wait()
        )

    seconds = [launch() for _ in range(LAUNCHES)]
    cl.enqueue_copy(queue, output, buffers[1])
    return Outcome(median(seconds[1:]), output)


def in_numba(work: Workload, _: Path) -> Outcome:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    kernel = getattr(importlib.import_module("workloads.kernels"), work.name)[work.grid, work.block]
    arguments = (work.input, work.new_output(), work.n)
    return Outcome(seconds_of(lambda: kernel(*arguments)), arguments[1])


def row(parts: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, parts))} |"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.001 else 3}f} ms"


def speed_up(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 100 else 2}f}x"


def table(peer_name: str, peer: Callable[[Workload, Path], Outcome], sizes: dict[str, int]) -> str:
    rows = [row(("Kernel", "n", peer_name, "cucell", "Ratio", "Extra memory")), "|---" * 6 + "|"]
    ratios = []
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        for work in (workload(name, n) for name, n in sizes.items()):
            theirs, ours = peer(work, Path(folder)), in_cucell(work, Path(folder))
            if abs(ours.output - theirs.output).max() > 1e-4 * abs(theirs.output).max():
                raise SystemExit(f"{work.name} differs between cucell and {peer_name}")
            ratios.append(theirs.seconds / ours.seconds)
            times = (milliseconds(theirs.seconds), milliseconds(ours.seconds), speed_up(ratios[-1]))
            memory = f"{ours.extra_bytes / 1e6:.0f} MB"
            rows.append(row((f"`{work.name}`", f"{work.n:,}", *times, memory)))
    rows.append(row(("Geometric mean", "", "", "", speed_up(geometric_mean(ratios)), "")))
    return "\n".join(rows)


def cpu_products() -> str:
    return table("C loop", in_c, PRODUCTS)


def cpu_pocl() -> str:
    return table("PoCL", in_pocl, LARGE)


def cpu_numba() -> str:
    return table("numba's simulator", in_numba, SMALL)


def cpu_edit() -> str:
    """With no GPU, the cell that asks for one is built whole, starts, and returns at once."""
    times: dict[str, list[float]] = {"cpu": [], "gpu": []}
    cell = cells.Editable(cells.text_of("hello"))
    with open_side("kernel") as first, open_side("kernel") as second:
        for _ in range(13):
            code = cell.edit()
            for side, device in zip((first, second), times, strict=True):
                side.rest()
                timed = side.run(code.replace("%%cuda", f"%%cuda --device {device}"))
                if "error" in timed.output.lower():
                    raise SystemExit(f"The cell failed with --device {device}:\n{timed.output}")
                times[device].append(timed.seconds)
    cpu, gpu = (median(each[1:]) * 1000 for each in times.values())
    return (
        f"An edited small cell: {cpu:.0f} ms with --device cpu, {gpu:.0f} ms with --device gpu "
        f"({cpu - gpu:+.0f} ms)."
    )


CASES = (cpu_products, cpu_pocl, cpu_numba, cpu_edit)

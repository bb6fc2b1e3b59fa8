"""A whole class on one machine, who all run an edited cell at the same moment."""

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from cells import Editable, text_of
from sides import PEER, Side, has_gpu, memory_of, open_side

STUDENTS = 30
THINKING_SECONDS = 10


def _gpu_memory() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query).split()[0]) if has_gpu() else 0


def _memory(sides: list[Side]) -> str:
    return f"{memory_of(sides) / 1e6:.0f} MB, GPU {_gpu_memory()} MiB"


def _run_edits(pool: ThreadPoolExecutor, sides: list[Side], work: list[Editable]) -> list[float]:
    timed = list(pool.map(Side.run, sides, [cell.edit() for cell in work]))
    if any("error" in each.output.lower() for each in timed):
        raise SystemExit(f"A cell failed: {timed}")
    return [each.seconds for each in timed]


def _class_of(name: str) -> str:
    work = [Editable(text_of("vector_add")) for _ in range(STUDENTS)]
    stacks = [contextlib.ExitStack() for _ in work]
    with ThreadPoolExecutor(STUDENTS) as pool:
        try:
            sides = list(pool.map(lambda stack: stack.enter_context(open_side(name)), stacks))
            # nvcc4jupyter gains nothing from a pause, and releases nothing.
            pause = THINKING_SECONDS * (name != PEER)
            time.sleep(pause / 2)
            first = _run_edits(pool, sides, work)
            time.sleep(pause)
            edited = _run_edits(pool, sides, work)
            time.sleep(pause)
            active = _memory(sides)
            list(pool.map(lambda side: side.run("%env CUCELL_IDLE_SECONDS=1"), sides))
            time.sleep(pause / 2)
            idle = _memory(sides)
        finally:
            list(pool.map(contextlib.ExitStack.close, stacks))
    times = " | ".join(f"{median(each):.2f} s, {max(each):.2f} s" for each in (first, edited))
    return f"| {name} | {times} | {active} | {idle} |"


def classroom() -> str:
    head = "First cell: median, worst | Edited: median, worst | Between cells | Idle"
    rows = map(_class_of, (PEER, "kernel"))
    return "\n".join([f"| {STUDENTS} at once | {head} |", "|---" * 5 + "|", *rows])

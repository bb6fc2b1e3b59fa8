"""A whole class on one machine, who all run an edited cell at the same moment."""

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import cells
from sides import PEER, Side, has_gpu, open_side

STUDENTS = 30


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

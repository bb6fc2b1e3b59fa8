"""The whole programs that the CPU is compared on, and what a real GPU printed for them.

After adding or changing one, run this on a machine with a GPU of sm_80 or later, nvcc and ncu:

    python3 tests/whole_programs.py [NAME...]

A NAME is one such as arrays/scans, or `profiled`. With none, all are recorded again.
"""

import csv
import io
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "fixtures/programs"
NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in FOLDER.glob("*/*.cu"))
PROFILED = "profiled"
METRICS = {
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_load_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_load_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "shared_store_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "shared_store_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
    "divergent_branches": "smsp__sass_branch_targets_threads_divergent.sum",
}


def source_of(name):
    return (FOLDER / f"{name}.cu").read_text()


def flags_of(name):
    """Those on a first line such as `// nvcc: -G`. Paths in them start at FOLDER."""
    first_line = source_of(name).partition("\n")[0]
    return first_line.split()[2:] if first_line.startswith("// nvcc:") else []


def answer(stdout, status):
    return f"{stdout}[status {status}]\n"


def recorded_answer(name):
    return (FOLDER / f"{name}.txt").read_text()


def recorded_counts():
    """ncu's count of each of METRICS, by kernel."""
    with open(FOLDER / f"{PROFILED}.csv") as file:
        rows = {row.pop("kernel"): row for row in csv.DictReader(file)}
    return {kernel: {key: int(row[key]) for key in row} for kernel, row in rows.items()}


def build(name, program):
    """The GPU gets the PTX that the simulator gets, which is a T4's unless the program chooses."""
    flags = flags_of(name)
    architecture = [] if any(flag.startswith("-arch") for flag in flags) else ["-arch=sm_75"]
    command = ["nvcc", "-I.", *architecture, *flags, f"{name}.cu", "-o", program]
    subprocess.run(command, cwd=FOLDER, check=True)


def record_answer(name, program):
    done = subprocess.run([program], stdout=subprocess.PIPE, text=True, timeout=30, check=False)
    (FOLDER / f"{name}.txt").write_text(answer(done.stdout, done.returncode))


def record_counts(program):
    command = ["ncu", "--clock-control=none", "--csv", "--metrics", ",".join(METRICS.values())]
    output = subprocess.check_output([*command, program], text=True)
    counts = defaultdict(dict)
    for row in csv.DictReader(io.StringIO(output[output.index('"ID"') :])):
        counts[row["Kernel Name"]][row["Metric Name"]] = row["Metric Value"].replace(",", "")
    rows = [[kernel, *(row[key] for key in METRICS.values())] for kernel, row in counts.items()]
    lines = (",".join(row) + "\n" for row in [["kernel", *METRICS], *rows])
    (FOLDER / f"{PROFILED}.csv").write_text("".join(lines))


def record(names):
    with tempfile.TemporaryDirectory() as folder:

        def build_and_run(name):
            program = Path(folder, name.replace("/", "-"))
            build(name, program)
            if name != PROFILED:
                record_answer(name, program)

        # Those with libraries take the longest to compile, so they start first.
        in_order = sorted(names, key=lambda name: not name.startswith("libraries/"))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(build_and_run, name) for name in in_order]
        # ncu must have the GPU to itself.
        if PROFILED in names:
            record_counts(Path(folder, PROFILED))
        for job in jobs:
            job.result()


if __name__ == "__main__":
    record(sys.argv[1:] or [*NAMES, PROFILED])

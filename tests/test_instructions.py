"""The simulator's instructions, against a GPU's answers. instructions/__main__.py records those."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CUCELL

SIMULATOR = CUCELL.parent.parent / "lib/cucell/libcucell-simulator.so"
# In the order of VectorLevel, with the feature that /proc/cpuinfo then shows.
LEVELS = {"base": "processor", "avx2": "avx2", "avx512": "avx512vl"}


def instructions(*arguments, **variables):
    command = [sys.executable, "-m", "instructions", *arguments, SIMULATOR]
    options = {"cwd": Path(__file__).parent, "env": os.environ | variables}
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("level", LEVELS)
def test_every_form_gives_what_a_gpu_gave(level):
    if LEVELS[level] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"needs a processor with {level}")
    run = instructions("check", CUCELL_CPU_VECTORS=str(list(LEVELS).index(level)))
    assert (run.returncode, run.stderr) == (0, ""), run.stdout + run.stderr
    assert run.stdout.endswith(" forms agree\n")


@pytest.mark.parametrize(
    "form",
    [
        "add.unheard_of.s32 <=T>, <T>, <T>",
        "min.f32 <=T>, <T>, <T>, <T>",
        "vadd.u32.u32.u32.sat <=T>, <T>, <T>",
        "mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {<=T*2>}, {<T>}, {<T>}, {<T*2>}",
    ],
)
def test_any_other_form_is_refused_by_name(form):
    run = instructions("show", form)
    assert run.returncode != 0 and run.stdout == ""
    refusal = run.stderr.splitlines()[0]
    assert refusal.startswith("cucell simulator: ") and form.split()[0] in refusal

"""Tab and Shift+Tab with the installed toolkit. tests/unit/test_assist.c checks the rules."""

import pytest
from harness import wait_until

pytestmark = pytest.mark.toolkit


def complete(kernel, code):
    return kernel.ask("complete_request", code=code, cursor_pos=len(code))


def inspect(kernel, code):
    reply = kernel.ask("inspect_request", code=code, cursor_pos=len(code), detail_level=0)
    return reply["data"]["text/plain"] if reply["found"] else None


def with_toolkit(kernel):
    """A new kernel finds the toolkit in the background. Completing an include indexes nothing."""
    wait_until(lambda: complete(kernel, "#include <cuda_runtime")["matches"])
    return kernel


@pytest.fixture
def kernel(start):
    return with_toolkit(start())


@pytest.mark.sanitized
def test_completes(kernel):
    cases = {
        "%%cuda_gr": "%%cuda_group_save",
        "%%cu --timel": "--timeline",
        "%%cu --sanitize race": "racecheck",
        "#include <cuda_fp": "cuda_fp16.h",
        "#include <cucell/": "display.h",
        "#include <cucell/display.h>\ncucell_show_h": "cucell_show_heatmap",
        "#include <cuda_fp16.h>\n__float2h": "__float2half",
        "cudaMallocM": "cudaMallocManaged",
        "cudaMemcpyHostT": "cudaMemcpyHostToDevice",
        "__shfl_d": "__shfl_down_sync",
        "rsq": "rsqrtf",
        "make_fl": "make_float4",
        "blockDim.": "y",
        "cudaDeviceProp p; p.multi": "multiProcessorCount",
        "__global__ void saxpy(float *result) { res": "result",
    }
    for code, match in cases.items():
        assert match in complete(kernel, code)["matches"], code


@pytest.mark.sanitized
def test_describes(kernel):
    cases = {
        "cudaMemcpy(a, ": ["cudaError_t cudaMemcpy(void *dst,", "count: Size in bytes to copy"],
        "cudaErrorInvalidValue": ["= 1", "not within an acceptable range"],
        "atomicAdd(": ["float atomicAdd(float *address, float val)", "returns the old value"],
        "__popc": ["int __popc(unsigned int x)", "Count the number of bits"],
        "cudaDeviceProp p; p.totalGlobalMem": ["size_t totalGlobalMem", "in bytes"],
        "#include <cucell/display.h>\ncucell_show_image(": ["int channels)", "8-bit pixels"],
        "%%cu": ["--timeline"],
    }
    for code, parts in cases.items():
        text = inspect(kernel, code)
        assert all(part in text for part in parts), text
        assert "\\" not in text
    assert inspect(kernel, "no_such_name") is None


def test_cursor_counts_code_points(kernel):
    code = "/* 😀 é */ threadI"
    reply = complete(kernel, code)
    assert reply["matches"] == ["threadIdx"]
    assert code[reply["cursor_start"] : reply["cursor_end"]] == "threadI"


def test_groups_and_their_headers(kernel):
    saved = kernel.run("%%cuda_group_save -g shared -n twice.h\n// Doubles.\nint twice(int x);")
    assert saved.status == "ok", saved
    assert complete(kernel, "%cuda_group_run -g sh")["matches"] == ["shared"]
    assert complete(kernel, '#include "twi')["matches"] == ["twice.h"]
    assert inspect(kernel, '#include "twice.h"\ntwice(') == "int twice(int x)\n\nDoubles."


def test_works_while_a_cell_runs(kernel):
    running = kernel.send("!echo started; sleep 60")
    kernel.wait_for_output(running, "started")
    assert "cudaMalloc" in complete(kernel, "cudaMall")["matches"]
    kernel.interrupt()
    kernel.collect(running)

"""The CUDA magics, through the native kernel and through the extension."""

import hashlib
import os
import re
import shutil

import nbformat
import pytest
from harness import FRONTS, ROOT, Session

HELLO = '#include <stdio.h>\nint main() { puts("hello"); }\n'
SHOW_N = '#include <stdio.h>\nint main() { printf("%d\\n", N); }\n'
SHOW_VALUE = '#include <stdio.h>\nint value();\nint main() { printf("%d\\n", value()); }\n'
SHOW_ARGUMENTS = """#include <stdio.h>
int main(int argc, char **argv) { for (int i = 1; i < argc; i++) printf("[%s]", argv[i]); }
"""
MAGICS = (
    *("%%cu", "%%cuda", "%%cuda_run", "%cuda_run", "%%cuda_group_save", "%cuda_group_run"),
    *("%cuda_group_delete", "%cuda_defaults", "%cuda_help", "%gpu_info"),
)


@pytest.fixture(scope="module", params=FRONTS)
def session(request, tmp_path_factory):
    with Session(request.param, tmp_path_factory.mktemp("magics")) as session:
        yield session


@pytest.fixture
def shared(session):
    """A notebook that many tests use. Each finds it with no files and no defaults."""
    yield session
    session.run("%cuda_defaults --reset")
    session.run("%cuda_group_delete -g shared")
    for path in session.folder.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def ok(notebook, code, **options):
    result = notebook.run(code, **options)
    assert result.status == "ok", result
    return result


def refusal(notebook, code):
    result = notebook.run(code)
    assert result.ename == "UsageError", result
    return result.evalue


def save(notebook, group, name, text):
    return ok(notebook, f'%%cuda_group_save -n "{name}" -g "{group}"\n{text}')


def value_is(number):
    return f"int value() {{ return {number}; }}\n"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


# Running a cell


@pytest.mark.toolkit
@pytest.mark.sanitized
@pytest.mark.parametrize("magic", ["%%cu", "%%cuda"])
def test_a_cell_prints_only_what_the_program_does(shared, magic):
    result = ok(shared, f"{magic}\n{HELLO}")
    assert (result.stdout, result.stderr, result.notes) == ("hello\n", "", "")


@pytest.mark.parametrize(
    "flags",
    [
        '-c "-DN=7"',
        '--compiler-args "-DN=7"',
        "--compiler-args=-DN=7",
        "--compiler '-DN=7'",
        '-c "-DN=7" -c "" # a comment',
    ],
)
def test_compiler_flags_in_each_spelling(shared, flags):
    assert ok(shared, f"%%cuda {flags}\n{SHOW_N}").stdout == "7\n"


def test_a_variable_gives_the_compiler_flags(shared):
    ok(shared, "%env ARGS=-DN=7" if shared.front == "kernel" else "ARGS = '-DN=7'")
    assert ok(shared, f'%%cuda --compiler-args "$ARGS"\n{SHOW_N}').stdout == "7\n"


def test_arguments_reach_the_program_as_text(shared):
    result = ok(shared, f"""%%cu --args "1 'two words' ; * `id` é"\n{SHOW_ARGUMENTS}""")
    assert result.stdout == "[1][two words][;][*][`id`][é]"


def test_a_program_uses_the_notebooks_files_and_asks_for_input(shared):
    (shared.folder / "factor.h").write_text("#define FACTOR 2\n")
    (shared.folder / "in.txt").write_text("4\n")
    code = """#include <stdio.h>
#include "factor.h"
int main() {
    int n = 0;
    if (scanf("%d", &n) != 1) return 1;
    fprintf(fopen("out.txt", "a"), "%d ", n * FACTOR);
    getchar();
}"""
    ok(shared, f"%%cu\n{code}", inputs=["21"])
    ok(shared, f"%%cu --stdin in.txt\n{code}")
    assert (shared.folder / "out.txt").read_text() == "42 8 "


def test_a_failure_raises_unless_the_cell_says_otherwise(shared):
    assert shared.run("%%cu\nint main() { return 3; }").ename == "ExitError"
    assert "ExitError" in ok(shared, "%%cu --no-raise-error\nint main() { return 3; }").notes


def test_code_without_main_says_how_to_share_it(shared):
    assert "--group shared" in ok(shared, f"%%cu\n{value_is(1)}").notes


@pytest.mark.toolkit
def test_what_old_tutorials_teach_still_builds(shared):
    code = """%%cu -c "-arch sm_30"
__global__ void kernel() {}
int main(int argc, char **) {
    if (argc > 1) kernel << <1, 1 >> > ();
    printf("no include\\n");
    getchar();
}"""
    result = ok(shared, code)
    assert result.stdout == "no include\n"
    assert "sm_30" in result.notes


def test_nvcc_plugin_loads(notebook):
    ok(notebook, "%load_ext nvcc_plugin")
    assert "--compiler-args" in ok(notebook, "%%cu --help\n").notes


# Profiling and timing


@pytest.mark.parametrize("flag", ["-t", "--timeit"])
def test_timeit_reports_as_ipython_does(shared, flag):
    assert "per loop (mean ± std. dev. of 7 runs" in ok(shared, f"%%cuda {flag}\n{HELLO}").notes


@pytest.mark.parametrize("front", FRONTS)
def test_nsys_gets_its_flags_and_the_program(start, tmp_path, front):
    nsys = tmp_path / "tools/nsys"
    nsys.parent.mkdir()
    nsys.write_text(
        '#!/bin/sh\nwhile [ ! -x "$1" ]; do printf "[%s]" "$1"; shift; done\nexec "$@"\n'
    )
    nsys.chmod(0o755)
    notebook = start(front, env={"PATH": f"{nsys.parent}:{os.environ['PATH']}"})
    result = ok(notebook, f'%%cuda -p -l nsys -a "profile -t cuda"\n{HELLO}')
    if "Generat" in result.stdout + result.stderr + result.notes:
        pytest.skip("the toolkit's own nsys comes before the PATH")
    assert result.stdout == "[profile][-t][cuda]hello\n"
    long = '--profile --profiler nsys --profiler-args "profile --stats=true"'
    assert ok(notebook, f"%%cuda {long}\n{HELLO}").stdout == "[profile][--stats=true]hello\n"
    ok(notebook, '%cuda_defaults --profiler nsys --profiler-args "launch"')
    assert ok(notebook, f"%%cuda -p\n{HELLO}").stdout == "[launch]hello\n"


def test_profiler_flags_alone_are_pointed_out(shared):
    assert "without --profile" in ok(shared, f"%%cuda -l nsys\n{HELLO}").notes


# Groups


@pytest.mark.toolkit
@pytest.mark.sanitized
def test_a_group_links_cuda_cpp_and_c_with_the_shared_group(shared):
    main = """#include <stdio.h>
#include "parts.hpp"
#include "common.cuh"
#include "deep/four.h"
int main() { printf("%d %d %d %d\\n", from_cpp(), from_c(), from_shared(), FOUR); }"""
    save(shared, "mixed", "parts.hpp", 'int from_cpp();\nextern "C" int from_c();')
    save(shared, "mixed", "one.cpp", "#ifndef __CUDACC__\nint from_cpp() { return 1; }\n#endif")
    save(shared, "mixed", "two.c", "int from_c(void) { int new = 2; return new; }")
    save(shared, "shared", "common.cuh", "int from_shared();")
    save(shared, "shared", "three.cu", "int from_shared() { return 3; }")
    save(shared, "mixed", "deep/four.h", "#define FOUR 4")
    assert save(shared, "mixed", "main.cu", main).notes == "Saved cuda_groups/mixed/main.cu"
    assert ok(shared, "%cuda_group_run --group mixed").stdout == "1 2 3 4\n"


def test_a_plain_cell_gets_the_shared_group(shared):
    save(shared, "shared", "value.cu", value_is(1))
    assert ok(shared, f"%%cuda\n{SHOW_VALUE}").stdout == "1\n"
    save(shared, "shared", "main.cu", SHOW_VALUE)
    assert ok(shared, "%cuda_group_run -g shared/").stdout == "1\n"


@pytest.mark.toolkit
def test_only_what_changed_is_rebuilt(shared):
    def run():
        result = ok(shared, "%cuda_group_run -g edits --verbose")
        return result.stdout, set(re.findall(r"cache miss .*?(\w+\.cu)\b", result.notes))

    value = f'#include "n.h"\nint value() {{ return N; }}\nint only_in_{shared.front};'
    save(shared, "edits", "main.cu", SHOW_VALUE)
    save(shared, "edits", "n.h", "#define N 1")
    save(shared, "edits", "value.cu", value)
    assert run()[0] == "1\n"
    assert run() == ("1\n", set())
    save(shared, "edits", "n.h", "#define N 2")
    assert run() == ("2\n", {"value.cu"})
    assert "cache hit" in ok(shared, "%cuda_group_run -g edits --verbose").notes


def test_nvcc_can_use_a_saved_file(shared):
    path = save(shared, "manual", "hello.c", HELLO).notes.removeprefix("Saved ")
    assert ok(shared, f"!nvcc -E {path} | tail -n 1").stdout.strip() == HELLO.splitlines()[-1]


def test_an_error_in_a_group_names_its_file(shared):
    save(shared, "broken", "main.cu", "int main() {\n    return missing;\n}")
    result = shared.run("%cuda_group_run -g broken")
    assert result.ename == "CompileError"
    assert re.search(r"cuda_groups/broken/main\.cu\W+(line )?2\b", result.report), result


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("%cuda_group_run -g nowhere", 'group "nowhere" does not exist'),
        ("%cuda_group_run", "needs --group NAME"),
        ("%cuda_group_delete", "needs --group NAME"),
        ("%%cuda_group_save -g a\nx", "needs --name FILE"),
        ("%%cuda_group_save -n a.cu\nx", "needs --group NAME"),
        ('%%cuda_group_save -n a.cu -g ""\nx', "--group cannot be empty"),
        ("%%cuda_group_save -n notes.txt -g a\nx", "must end in .cu"),
        ("%%cuda_group_save -n sub/a.cu -g a\nx", "would never be compiled"),
        ("%%cuda_run\n", "no source files"),
        ("%%cuda --compile false\nx", "needs --name"),
    ],
)
def test_misuse_names_its_cause_and_saves_nothing(shared, code, cause):
    assert cause in refusal(shared, code)
    assert names_in(shared.folder) == []


def test_a_group_of_headers_cannot_run(shared):
    save(shared, "headers", "a.h", "int a;")
    assert "has no source files" in refusal(shared, "%cuda_group_run -g headers")


@pytest.mark.sanitized
def test_names_cannot_lead_out_of_the_groups(shared):
    outside = shared.folder / "src"
    ok(shared, "%%cuda --name mine.cu\nint mine;")
    save(shared, "inside", "a.h", "int a;")
    (shared.folder / "cuda_groups/link").symlink_to(outside)
    (shared.folder / "cuda_groups/inside/link.h").symlink_to(outside / "mine.cu")
    for group in ("..", ".", "../src", "inside/../../src", outside, "link", "link/below"):
        assert "leads outside" in refusal(shared, f"%%cuda_group_save -g {group} -n mine.cu\nx")
        assert "leads outside" in refusal(shared, f"%cuda_group_delete -g {group}")
    for name in ("../../src/mine.cu", outside / "mine.cu", "link.h"):
        assert "leads outside" in refusal(shared, f"%%cuda_group_save -g inside -n {name}\nx")
    assert names_in(outside) == [".mine.cu.cucell", "mine.cu"]
    assert (outside / "mine.cu").read_text() == "int mine;\n"


@pytest.mark.sanitized
def test_delete_keeps_all_that_cucell_did_not_save(shared):
    folder = shared.folder / "cuda_groups/work"
    for name in ("saved.cu", "edited.cu", "gone.cu", "sub/saved.h"):
        save(shared, "work", name, "int a;")
    ok(shared, "%%cuda --name elsewhere.cu\nint b;")
    (folder / "edited.cu").write_text("int precious;\n")
    (folder / "gone.cu").unlink()
    (folder / "results.txt").write_text("42\n")
    (folder / "link").symlink_to(shared.folder / "src")
    assert "edited.cu, link, results.txt" in ok(shared, "%cuda_group_delete -g work").notes
    assert names_in(folder) == ["edited.cu", "link", "results.txt"]
    assert (shared.folder / "src/elsewhere.cu").exists()


def test_delete_removes_an_emptied_folder(shared):
    save(shared, "brief", "a.cu", "int a;")
    assert ok(shared, '%cuda_group_delete --group "brief"').notes == ""
    assert names_in(shared.folder / "cuda_groups") == []
    assert "no cuda_groups/brief" in ok(shared, "%cuda_group_delete -g brief").notes


def test_the_mark_has_its_documented_format(shared):
    save(shared, "marked", "a.cu", "int a;\n")
    digest = hashlib.sha256(b"int a;\n").hexdigest()
    mark = (shared.folder / "cuda_groups/marked/.a.cu.cucell").read_text()
    assert re.fullmatch(rf"cucell-1 [0-9a-f-]{{36}} {digest}\n", mark)


def test_saving_over_an_edited_file_says_so(shared):
    save(shared, "over", "a.cu", "int a;")
    (shared.folder / "cuda_groups/over/a.cu").write_text("int edited;\n")
    assert "had not saved" in save(shared, "over", "a.cu", "int a;").notes


def test_two_notebooks_in_one_folder_do_not_mix_their_files(shared, start):
    other = start(cwd=shared.folder)
    save(shared, "lab", "main.cu", SHOW_VALUE)
    save(shared, "lab", "value.cu", value_is(1))
    save(other, "lab", "other_main.cu", HELLO)
    save(other, "shared", "broken.cu", "not code")
    assert ok(shared, "%cuda_group_run -g lab").stdout == "1\n"
    assert ok(shared, f"%%cu\n{HELLO}").stdout == "hello\n"
    save(other, "lab", "value.cu", value_is(2))
    assert "Another notebook has replaced" in refusal(shared, "%cuda_group_run -g lab")
    save(shared, "lab", "value.cu", value_is(1))
    assert ok(shared, "%cuda_group_run -g lab").stdout == "1\n"


def test_groups_outlast_cd_and_a_restart(notebook):
    save(notebook, "lab", "main.cu", SHOW_VALUE)
    (notebook.folder / "below").mkdir()
    ok(notebook, "%cd below")
    save(notebook, "lab", "value.cu", value_is(1))
    ok(notebook, "%cuda_defaults --verbose")
    notebook.restart()
    result = ok(notebook, "%cuda_group_run -g lab")
    assert (result.stdout, result.notes) == ("1\n", "")
    save(notebook, "lab", "main.cu", SHOW_VALUE)
    assert "value.cu was left out" in notebook.run("%cuda_group_run -g lab").report
    ok(notebook, "%cuda_group_delete -g lab")
    assert names_in(notebook.folder / "cuda_groups") == []


def test_a_chosen_working_folder_is_used_whole(notebook, start):
    earlier = start(env={"CUCELL_WORKDIR": "my groups"})
    save(earlier, "lab", "value.cu", value_is(1))
    if notebook.front == "kernel":
        ok(notebook, "%env CUCELL_WORKDIR=my groups")
    else:
        ok(notebook, '%config NVCCPlugin.wd = "my groups"')
    assert save(notebook, "lab", "main.cu", SHOW_VALUE).notes == "Saved my groups/lab/main.cu"
    assert ok(notebook, "%cuda_group_run -g lab").stdout == "1\n"


# The older interface


@pytest.mark.sanitized
def test_named_cells_go_to_src_and_run_together(shared):
    assert ok(shared, f"%%cuda --name value.cu\n{value_is(1)}").notes == "Saved src/value.cu"
    assert ok(shared, f"%%cuda -n main.cu --compile false\n{SHOW_VALUE}").stdout == ""
    (shared.folder / "src/of_the_project.c").write_text("int main(void) { return 1; }\n")
    result = ok(shared, "%%cuda_run\n# any text, since IPython wants a body")
    assert (result.stdout, result.notes) == ("1\n", "")
    assert "is not used" in ok(shared, "%%cuda_run\nint lost;").notes
    assert ok(shared, "%cuda_run").stdout == "1\n"


@pytest.mark.parametrize("flag", ["--compile true", "--compile True", "-c true", "--compile"])
def test_compile_runs_only_the_named_cell(shared, flag):
    ok(shared, "%%cuda --name first.cu\nint main() { return 1; }")
    assert ok(shared, f"%%cuda --name second.cu {flag}\n{HELLO}").stdout == "hello\n"


def test_a_name_may_be_a_relative_path(shared):
    assert ok(shared, "%%cuda --name ../lib/n.h\n#define N 5").notes == "Saved lib/n.h"
    code = f'%%cuda --name ../lib/main.cu --compile true\n#include "n.h"\n{SHOW_N}'
    assert ok(shared, code).stdout == "5\n"


def test_flags_on_a_cell_that_is_only_saved_are_pointed_out(shared):
    assert "without --compile" in ok(shared, "%%cuda --name a.cu --timeit\nint a;").notes
    assert "files that include it" in ok(shared, "%%cuda --name a.h --compile true\nint a;").notes


# Defaults and help


@pytest.mark.sanitized
def test_a_flag_beats_a_default_which_beats_a_variable(shared):
    def arguments(flags=""):
        return ok(shared, f"%%cu {flags}\n{SHOW_ARGUMENTS}").stdout

    ok(shared, "%env CUCELL_ARGS=variable")
    assert arguments() == "[variable]"
    ok(shared, "%cuda_defaults --args default")
    ok(shared, "%cuda_defaults --timeout 100")
    assert ok(shared, "%cuda_defaults").notes == "--args default --timeout 100"
    assert arguments() == "[default]"
    assert arguments("--args flag") == "[flag]"
    assert arguments('--args ""') == ""
    ok(shared, "%cuda_defaults --reset")
    assert arguments() == "[variable]"
    ok(shared, "%env CUCELL_ARGS=")
    assert ok(shared, "%cuda_defaults").notes == "No defaults are set."


def test_a_cells_way_to_run_displaces_the_default_one(shared):
    ok(shared, "%cuda_defaults --sanitize")
    assert "per loop" in ok(shared, f"%%cu --timeit\n{HELLO}").notes


@pytest.mark.parametrize("flags", ['-c "-O3', '''-c "-I'a"''', """--args 'a "b'""", "--timeout x"])
def test_a_bad_default_leaves_the_old_ones(shared, flags):
    ok(shared, "%cuda_defaults --verbose")
    assert re.search(
        "quote is not closed|seconds", refusal(shared, f"%cuda_defaults --reset {flags}")
    )
    assert ok(shared, "%cuda_defaults").notes == "--verbose"


def test_a_bad_variable_is_named(shared):
    ok(shared, "%env CUCELL_TIMEOUT=soon")
    message = refusal(shared, f"%%cu\n{HELLO}")
    ok(shared, "%env CUCELL_TIMEOUT=")
    assert "CUCELL_TIMEOUT" in message


@pytest.mark.sanitized
def test_every_magic_and_flag_has_help_and_is_in_the_manual(shared):
    manual = (ROOT / "docs/magics.md").read_text()
    listed = re.findall(r"^(%\S+|!)  ", ok(shared, "%cuda_help").notes, re.M)
    assert set(listed) > set(MAGICS)
    for magic in listed:
        described = ok(shared, f"%cuda_help '{magic}'").notes
        assert described.startswith(magic)
        for name in (magic, *re.findall(r"--[a-z-]+", described)):
            assert f"`{name}" in manual
        if magic in MAGICS:
            assert ok(shared, f"{magic} --help\n").notes == described


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("%%cuda --profil-args x", "Did you mean --profiler-args?"),
        ("%%cuda --timit", "Did you mean --timeit?"),
        ("%%cuda -arch=sm_75", 'write -c "-arch=sm_75"'),
        ("%%cuda -lcublas", 'write -c "-lcublas"'),
        ("%%cuda -l nvprof", "ncu|nsys"),
        ("%%cuda -c", "needs a value"),
        ("%%cuda -c -O3 fast", "needs quotes"),
        ("%cuda_group_run --grup a", "Did you mean --group?"),
        ("%cuda_help cuda_grup_run", "Did you mean %cuda_group_run?"),
    ],
)
def test_a_mistyped_line_gets_advice(shared, line, advice):
    assert advice in refusal(shared, f"{line}\n")


# On a GPU

ADD = """#include <stdio.h>
__global__ void add(int *a, int *b, int *c) { *c = *a + *b; }
int main() {
    int a = 3, b = 5, c = 0, *d;
    cudaMalloc(&d, 3 * sizeof(int));
    cudaMemcpy(d, &a, sizeof a, cudaMemcpyHostToDevice);
    cudaMemcpy(d + 1, &b, sizeof b, cudaMemcpyHostToDevice);
    add<<<1, 1>>>(d, d + 1, d + 2);
    cudaMemcpy(&c, d + 2, sizeof c, cudaMemcpyDeviceToHost);
    printf("%d\\n", c);
    cudaFree(d);
}"""
NEVER_WAITS = '__global__ void k() { printf("8\\n"); }\nint main() { k << <1, 1 >> > (); }'
CURAND = """#include <curand.h>
#include <stdio.h>
int main() {
    curandGenerator_t generator;
    float *x;
    cudaMallocManaged(&x, 2 * sizeof *x);
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandGenerateUniform(generator, x, 2);
    cudaDeviceSynchronize();
    printf("%d\\n", x[0] > 0 && x[0] <= 1 ? 8 : 0);
}"""
CUBLAS = """#include <cublas_v2.h>
#include <stdio.h>
int main() {
    cublasHandle_t handle;
    float *x, sum = 0;
    cudaMallocManaged(&x, 2 * sizeof *x);
    x[0] = 3, x[1] = 5;
    cublasCreate(&handle);
    cublasSasum(handle, 2, x, 1, &sum);
    printf("%g\\n", sum);
}"""
CUFFT = """#include <cufft.h>
#include <stdio.h>
int main() {
    cufftHandle plan;
    cufftComplex *x;
    cudaMallocManaged(&x, 2 * sizeof *x);
    x[0] = {3, 0}, x[1] = {5, 0};
    cufftPlan1d(&plan, 2, CUFFT_C2C, 1);
    cufftExecC2C(plan, x, x, CUFFT_FORWARD);
    cudaDeviceSynchronize();
    printf("%g\\n", x[0].x);
}"""
THRUST = """#include <iostream>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
int main() {
    thrust::device_vector<int> ones(8, 1);
    std::cout << thrust::reduce(ones.begin(), ones.end()) << std::endl;
}"""
DYNAMIC_PARALLELISM = """#include <stdio.h>
__global__ void child() { printf("8\\n"); }
__global__ void parent() { child<<<1, 1>>>(); }
int main() { parent<<<1, 1>>>(); cudaDeviceSynchronize(); }"""
PRINTING_8 = {
    "add": f"%%cu\n{ADD}",
    "retired architecture": f'%%cu -c "-arch sm_30"\n{ADD}',
    "never waits": f"%%cu\n{NEVER_WAITS}",
    "curand": f'%%cuda -c "-l curand"\n{CURAND}',
    "cublas": f"%%cuda\n{CUBLAS}",
    "cufft": f"%%cuda\n{CUFFT}",
    "thrust": f"%%cuda\n{THRUST}",
    "dynamic parallelism": f"%%cuda\n{DYNAMIC_PARALLELISM}",
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", PRINTING_8)
def test_programs_as_notebooks_have_them(shared, name):
    assert ok(shared, PRINTING_8[name]).stdout == "8\n"


@pytest.mark.no_gpu
def test_a_missing_gpu_is_an_error_and_not_a_zero(shared):
    result = shared.run(f"%%cu\n{ADD}")
    assert result.ename == "CudaError"
    assert "GPU" in result.report


@pytest.mark.gpu
def test_freeing_a_pointer_three_times_is_reported(shared):
    result = shared.run("%%cu\n" + ADD.replace("cudaFree(d);", "cudaFree(d); " * 3))
    assert result.stdout == "8\n"
    assert "cudaFree" in result.report + result.notes


@pytest.mark.gpu
def test_device_code_spans_the_files_of_a_group(shared):
    main = ADD.replace("*a + *b", "sum(*a, *b)")
    save(shared, "device", "sum.cu", "__device__ int sum(int a, int b) { return a + b; }")
    save(shared, "device", "main.cu", f"__device__ int sum(int, int);\n{main}")
    assert ok(shared, "%cuda_group_run -g device").stdout == "8\n"


@pytest.mark.gpu
def test_ncu_is_the_default_profiler(shared):
    result = shared.run(f'%%cuda --profile -a "--clock-control none"\n{ADD}')
    if result.ename == "SetupError":
        pytest.skip(result.evalue)
    assert (result.status, result.stdout) == ("ok", "8\n"), result
    assert "add" in result.notes


@pytest.mark.gpu
def test_a_written_file_runs_through_nvcc(shared):
    ok(shared, f"%%writefile add.cu\n{ADD}")
    assert ok(shared, "!nvcc -arch=native add.cu -o add\n!./add").stdout.split() == ["8"]


@pytest.mark.gpu
def test_the_colab_example_runs(start):
    notebook = start("python")
    for cell in nbformat.read(ROOT / "examples/colab.ipynb", as_version=4).cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code" and "skip-execution" not in tags:
            result = notebook.run(cell.source)
            assert (result.status == "error") == ("raises-exception" in tags), result

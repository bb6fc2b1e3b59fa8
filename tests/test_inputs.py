"""The compiler reads the files that nvcc would, with the flags that nvcc would get."""

import os
import subprocess

import pytest
from harness import CUCELL, UNPREPARED, child_env
from magics import ok, refusal, save
from small_disk import mounting


def show(value, above="", flags=""):
    main = f'int main() {{ printf("%d", (int)({value})); }}'
    return f"%%cu {flags}\n#include <stdio.h>\n{above}\n{main}"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_header_saved_where_the_folder_cannot_be_written(start, tmp_path):
    folder = tmp_path / "read-only"
    enter = ["sh", "-c", 'cd "$0" && exec "$@"', str(folder)]
    notebook = start(wrapper=[*mounting(folder, "ro"), *enter], env=UNPREPARED)
    for number in "123":
        save(notebook, "shared", "n.h", f"#define N {number}")
        assert ok(notebook, show("N", '#include "n.h"')).stdout == number


def test_header_named_through_proc(lasting):
    for number in "12":
        write(lasting.folder, {"n.h": f"#define N {number}"})
        assert ok(lasting, show("N", '#include "/proc/self/cwd/n.h"')).stdout == number


def test_link_to_a_system_header_that_is_pointed_elsewhere(lasting):
    """gcc opens a system header by its resolved path, where that is shorter."""
    write(lasting.folder, {"1.h": "#define N 1", "2.h": "#define N 2", "system/other.h": ""})
    for number in "12":
        (lasting.folder / "system/a_long_name.h").unlink(missing_ok=True)
        (lasting.folder / "system/a_long_name.h").symlink_to(f"../{number}.h")
        save(lasting, "g", "main.c", show("N", "#include <a_long_name.h>").partition("\n")[2])
        flags = f'-c "-isystem {lasting.folder}/system"'
        assert {ok(lasting, f"%cuda_group_run -g g {flags}").stdout for _ in range(3)} == {number}


@pytest.mark.toolkit
def test_priority_in_a_header_outlasts_edits(lasting):
    header = """struct Cfg { int n; Cfg() : n(42) {} };
    extern Cfg cfg; int copy = cfg.n; Cfg cfg __attribute__((init_priority(200)));"""
    write(lasting.folder, {"cfg.h": header})
    for edit in range(3):
        assert ok(lasting, show(f"copy + {edit}", '#include "cfg.h"')).stdout == str(42 + edit)
        lasting.wait_for_background()


@pytest.mark.parametrize("fast", "10")
def test_notebooks_folder_is_searched_only_for_the_cells_includes(lasting, fast):
    files = {
        "lib/include/lib.h": '#include "config.h"',
        "lib/gen/config.h": "#define N 1",
        "config.h": "#define N 2",
        "device_types.h": "#error This is not CUDA's",
        "own.h": "const char name[] = __FILE__;",
    }
    write(lasting.folder, files)
    lasting.run(f"%env CUCELL_FAST_BUILD={fast}")
    above = '#include "lib.h"\n#include "own.h"'
    result = ok(lasting, show("N * 10 + sizeof name", above, '-c "-Ilib/include -Ilib/gen"'))
    assert result.stdout == str(10 + len("own.h\0"))


def test_header_just_saved_in_shared_wins_over_the_folders(lasting):
    write(lasting.folder, {"utils.h": "#define N 1"})
    assert ok(lasting, show("N", '#include "utils.h"')).stdout == "1"
    save(lasting, "shared", "utils.h", "#define N 2")
    assert ok(lasting, show("N", '#include "utils.h"')).stdout == "2"


@pytest.mark.parametrize("fast", "10")
def test_each_source_includes_from_its_own_folder(lasting, fast):
    for number, folder in enumerate(("a", "b, $c"), 1):
        source = f'#include "v.h"\nint f{number}() {{ return V; }}'
        write(lasting.folder, {f"{folder}/f.cpp": source, f"{folder}/v.h": f"#define V {number}"})
    lasting.run(f"%env CUCELL_FAST_BUILD={fast}")
    flags = """-c 'a/f.cpp "b, $c/f.cpp"'"""
    assert ok(lasting, show("f1() * 10 + f2()", "int f1(), f2();", flags)).stdout == "12"


def test_real_file_called_like_the_cell_keeps_its_name(lasting):
    write(lasting.folder, {"cell.cu": "\n\nint x = typo;"})
    assert "cell.cu, line 3: error" in lasting.run(show("1", '#include "cell.cu"')).report


@pytest.mark.parametrize(
    ("start", "printed"),
    [
        ("#if 0\n!!! a note\n#endif\n#define N 1\n#include <stdio.h>", "1"),
        ("# ifdef NEVER\n%d of them\n# endif\n#define N 1\n#include <stdio.h>", "1"),
        ("#define N 1 /*\n!!! a note */\n#include <stdio.h>", "1"),
        ("#define HERE __LINE__\n\n\n#if HERE == 4\n#define N 4\n#endif\n#include <stdio.h>", "4"),
        ("#include <stdio.h>\n#define N __INCLUDE_LEVEL__", "0"),
    ],
)
def test_leading_directives(lasting, start, printed):
    assert ok(lasting, f'{start}\nint main() {{ printf("%d", N); }}').stdout == printed


RECURRENCE = """int main() {
    static int a[1000000];
    #pragma omp parallel for
    for (int i = 1; i < 1000000; i++) a[i] = a[i - 1] + 1;
    printf("%d", a[999999]);
}"""


def test_openmp_pragma_alone_runs_serially_with_a_note(lasting):
    result = ok(lasting, f"#include <stdio.h>\n{RECURRENCE}")
    assert result.stdout == "999999"
    assert "no effect" in result.notes
    assert '-c "-Xcompiler -fopenmp"' in result.notes


def test_repair_stops_with_its_cause(lasting):
    kernels = "__global__ void child() {{}}\n__global__ void parent() {{ {} }}\nvoid go() {{ {} }}"
    launch = "child<<<1, 1>>>();"
    assert "-rdc=true" in ok(lasting, show("1", kernels.format(launch, ""))).notes
    assert "-rdc" not in ok(lasting, show("1", kernels.format("", launch), "--verbose")).notes


def test_output_flag_writes_a_program_that_stands_alone(lasting):
    result = ok(lasting, show("7", flags='-c "-o prog"'))
    assert (result.stdout, result.notes) == ("7", "Wrote prog")
    program = lasting.folder / "prog"
    assert subprocess.check_output([program]) == b"7"
    assert b"libcu" not in subprocess.check_output(["readelf", "--dynamic", program])


def test_library_is_written_and_not_run(shared):
    save(shared, "k", "k.c", "int seven(void) { return 7; }\nint main(void) { return 1; }")
    flags = "-shared -Xcompiler -fPIC"
    for _ in range(2):
        assert ok(shared, f'%cuda_group_run -g k -c "{flags} -o libk.so"').notes == "Wrote libk.so"
        assert b"T seven" in subprocess.check_output(["nm", "-D", shared.folder / "libk.so"])
        (shared.folder / "libk.so").unlink()
    assert "name a file for it with -o" in shared.run(f'%cuda_group_run -g k -c "{flags}"').report


def test_run_flag_runs_once_with_its_arguments(lasting):
    code = (
        '#include <stdio.h>\nint main(int n, char **v) { fprintf(fopen("runs", "a"), "%s", v[2]); }'
    )
    ok(lasting, f'%%cu -c "-run --run-args a,b"\n{code}')
    assert (lasting.folder / "runs").read_text() == "b"


def test_file_that_a_flag_names_is_written_by_every_build(lasting):
    for _ in range(3):
        ok(lasting, show("1", flags='-c "-Xlinker -Map=link.map"'))
        (lasting.folder / "link.map").unlink()


def test_retired_architecture_takes_its_code_flag_with_it(lasting):
    result = ok(lasting, show("1", flags='-c "-arch=compute_35 -code=sm_75"'))
    assert "Left out -arch compute_35" in result.notes
    assert "Left out -code sm_75" in result.notes


def test_retired_architecture_in_nvccs_variable(cli, tmp_path):
    write(tmp_path, {"a.c": '#include <stdio.h>\nint main() { printf("%d", N); }'})
    done = cli("run", "a.c", env={"NVCC_APPEND_FLAGS": "-arch=sm_35 -DN=7"})
    assert (done.returncode, done.stdout) == (0, "7")
    assert "Left out -arch sm_35" in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "-DX=`touch ran`",
        '"-I$(touch ran)"',
        '"-ccbin=`touch ran`/g++"',
        '-Xcompiler "-O;touch ran"',
        "-lm>ran",
    ],
)
def test_shell_syntax_in_flags_is_never_run(lasting, flags):
    assert "shell syntax" in refusal(lasting, show("1", flags=f"-c '{flags}'"))
    assert os.listdir(lasting.folder) == []


def test_macro_may_hold_operators(lasting):
    assert ok(lasting, show("N", flags="-c '-DN=(1<<2|1)'")).stdout == "5"


def test_descriptors_from_the_shell_reach_the_program(tmp_path):
    source = """#include <stdio.h>
    int main(int n, char **v) { putchar(getc(fopen(v[1], "r"))); putchar(getc(fdopen(3, "r"))); }"""
    write(tmp_path, {"a.c": source})
    command = ["bash", "-c", '"$0" run a.c --args <(echo 7) 3<<<8', CUCELL]
    assert subprocess.check_output(command, cwd=tmp_path, env=child_env()) == b"78"


@pytest.mark.parametrize("text", ["", "// nothing\n", "int mian() { return 0; }"])
def test_file_with_no_main_fails_the_command(cli, tmp_path, text):
    write(tmp_path, {"a.c": text})
    done = cli("run", "a.c")
    assert done.returncode == 1
    assert "no main()" in done.stderr


def test_file_with_no_main_can_be_looked_at(cli, tmp_path):
    write(tmp_path, {"a.cu": "__global__ void k() {}"})
    assert cli("run", "a.cu", "--ptx").returncode == 0


@pytest.mark.parametrize("fast", "10")
def test_whether_there_is_a_main_comes_from_the_symbols(lasting, fast):
    lasting.run(f"%env CUCELL_FAST_BUILD={fast}")
    save(lasting, "g", "a.c", "int domain(int);\nint main() { return domain(1); }")
    assert "domain" in lasting.run("%cuda_group_run -g g").report

    command = "gcc -c cuda_groups/g/a.c && ar rc libmain.a a.o"
    subprocess.run(command, shell=True, cwd=lasting.folder, check=True)
    save(lasting, "g", "a.c", "int other;")
    assert "domain" in lasting.run('%cuda_group_run -g g -c "-L. -lmain"').report
    assert "none of them has a main" in lasting.run('%cuda_group_run -g g -c "-L."').evalue


@pytest.mark.parametrize(
    ("saving", "included"),
    [("%%cuda_group_save -g shared -n sub/n.h", "sub/n.h"), ("%%cuda --name n.h", "src/n.h")],
)
def test_header_that_another_notebook_replaced_is_not_used(lasting, start, saving, included):
    ok(lasting, f"{saving}\n#define N 1")
    ok(start(env=UNPREPARED), f"{saving}\n#define N 2")
    assert "Another notebook has replaced" in refusal(lasting, show("N", f'#include "{included}"'))
    assert ok(lasting, show("1")).stdout == "1"
    ok(lasting, f"{saving}\n#define N 1")

"""Cells as they are typed and pasted give the same result as clean ones."""

import pytest
from harness import FRONTS, Session

BODY = '#include <stdio.h>\nint main() {\n    puts("é 世界 a\u00a0b"); // l\'été\n}\n'
CLEAN = f"%%cu\n{BODY}"
OUTPUT = "é 世界 a\u00a0b\n"
UNTIDY = {
    "clean": CLEAN,
    "blank lines first": f"\n  \n{CLEAN}",
    "title first": f"#@title Add {{ display-mode: 'form' }}\n{CLEAN}",
    "comments first": f"# if this fails, restart\n// part 1\n{CLEAN}",
    "indented magic": f"  {CLEAN}",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "byte-order mark": f"\ufeff{CLEAN}",
    "trailing spaces": CLEAN.replace("\n", " \t\n"),
    "no last newline": CLEAN.rstrip(),
    "no-break spaces": CLEAN.replace("    ", "\u00a0" * 4).replace("int ", "int\u00a0"),
    "no-break space after the magic": f"%%cu\u00a0--timeout\u00a0100\n{BODY}",
    "zero-width space": CLEAN.replace("main", "ma\u200bin"),
    "curly quotes": f"%%cu --args “a b”\n{BODY}",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typing") / "Mes études (2)"
    folder.mkdir()
    return folder


@pytest.fixture(scope="module", params=FRONTS)
def session(request, folder):
    with Session(request.param, folder) as session:
        yield session


@pytest.mark.sanitized
@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_cell_runs_as_a_clean_one(session, form):
    result = session.run(UNTIDY[form])
    assert (result.status, result.stdout, result.notes) == ("ok", OUTPUT, "")


@pytest.mark.toolkit
def test_an_untidy_group_builds_in_a_folder_with_accents(session):
    session.run('\n%%cuda_group_save -g "é 1" -n "mon é.h"\r\n#define\u00a0N 4\r\n')
    session.run('#@title\n%%cuda_group_save -g "é 1" -n "é.cu"\n#include "mon é.h"\n' + BODY)
    assert (session.folder / "cuda_groups/é 1/mon é.h").read_bytes() == b"#define N 4\n"
    assert session.run('%cuda_group_run -g "é 1" ').stdout == OUTPUT


def test_line_numbers_are_the_editors(session):
    result = session.run("\r\n#@title\r\n%%cu\r\n\r\nint x = missing;")
    assert f"Cell In[{result.execution_count}], line 5" in result.report


@pytest.mark.parametrize("code", ["", " \n", "%%cu", "%%cu\n", "%%cuda\n \n", "# a remark"])
def test_an_empty_cell_does_nothing(session, code):
    result = session.run(code)
    assert (result.status, result.stdout + result.stderr + result.notes) == ("ok", "")


@pytest.mark.parametrize(
    "line",
    ["#include <stdio.h>", "# include <x>", "--timeit #define N 4", "int main() {}", "float x;"],
)
def test_code_on_the_magics_line_is_named(session, line):
    result = session.run(f"%%cu {line}\nint y;")
    assert result.ename == "UsageError"
    assert "line below" in result.evalue


def test_a_long_dash_is_named(session):
    assert "long dash" in session.run("%%cuda —name a.cu\nint y;").evalue


def test_a_directive_above_the_magic_is_not_dropped(session):
    result = session.run(f"#define N 4\n{CLEAN}")
    assert result.ename == "UsageError"
    assert "Line 1" in result.evalue


@pytest.mark.parametrize("above", ["", "#@title Add\n\n", "# The first program\n", "\ufeff"])
def test_the_native_kernel_needs_no_magic(lasting, above):
    assert lasting.run(above + BODY).stdout == OUTPUT


@pytest.mark.parametrize("code", ["# include <absent.h>", "#inclde <stdio.h>", "#defin N\nint x;"])
def test_a_directive_is_never_taken_for_a_comment(lasting, code):
    result = lasting.run(code)
    assert result.ename == "CompileError"
    assert "line 1" in result.report


def test_a_cell_over_the_limit_is_refused(session):
    result = session.run("%%cu\n" + "x" * (4 << 20))
    assert result.ename == "LimitError"
    assert "4 MiB" in result.evalue

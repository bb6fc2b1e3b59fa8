"""The shell and file magics that the native kernel has in place of IPython's."""

import os
import shutil
from pathlib import Path

import psutil
import pytest
from harness import UNPREPARED, Session, is_gone, wait_until

pytestmark = pytest.mark.sanitized


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with Session("kernel", tmp_path_factory.mktemp("lab"), UNPREPARED) as session:
        yield session


@pytest.fixture
def run(session, tmp_path):
    """Runs a cell in tmp_path, and checks that it fails with `error` or not at all."""

    def run(code, error="", **options):
        result = session.run(code, **options)
        assert result.ename == error, result
        return result

    run(f"%cd {tmp_path}")
    return run


def test_a_command_has_one_stream_and_cannot_fail_the_cell(run):
    result = run("!echo out; echo err >&2; exit 3\n!echo next")
    assert (result.stdout, result.stderr) == ("out\nerr\nnext\n", "")
    assert "3" in result.notes


def test_a_shell_error_quotes_only_what_was_typed(run):
    result = run("!echo )")
    assert "`echo )'" in result.stdout
    assert result.stderr == ""


def test_a_cell_of_commands_comments_and_continued_lines(run, tmp_path):
    result = run(
        "# if this fails, restart\n!mkdir sub\n\n  %cd -q sub # go in\n# define the name\n"
        "%env WHO=a b\n!echo $WHO \\\n  c\n#!echo never\n%pwd"
    )
    assert result.stdout == "a b c\n"
    assert result.notes == f"env: WHO=a b\n{tmp_path}/sub"


@pytest.mark.parametrize("line", ["int x;", "#include <stdio.h>", "# include <x>", "#define N 4"])
def test_code_among_commands_stops_the_cell_before_it_starts(run, tmp_path, line):
    assert "Line 2" in run(f"!touch early\n{line}\n!true", "UsageError").evalue
    assert list(tmp_path.iterdir()) == []


def test_a_command_can_ask_for_input(run):
    assert run("!read name; echo hi $name", inputs=["Ada"]).stdout == "hi Ada\n"


def test_a_pipeline_ends_quietly_when_its_reader_does(run):
    assert run("!yes | head -n 1").stdout == "y\n"


def test_an_interrupt_skips_the_later_commands(session, run, tmp_path):
    request = session.send("!echo started; sleep 100\n!touch later")
    session.wait_for_output(request, "started")
    session.interrupt()
    assert session.collect(request).ename == "KeyboardInterrupt"
    assert not (tmp_path / "later").exists()


@pytest.mark.parametrize("magic", ["%%bash", "%%sh", "%%shell"])
def test_a_script_keeps_its_streams_apart_and_can_fail(run, magic):
    script = "echo out\necho err >&2\nexit 4"
    result = run(f"{magic}\n{script}", "ExitError")
    assert (result.stdout, result.stderr) == ("out\n", "err\n")
    assert "4" in result.evalue
    assert "4" in run(f"{magic} --no-raise-error\n{script}").notes


def test_a_script_may_be_longer_than_an_argument(run):
    assert run("%%bash\n" + "# padding\n" * 20_000 + "echo $LINENO").stdout == "20001\n"


@pytest.mark.parametrize("form", ["!{} &", "%%bash --bg\n{}", "%%sh --bg\n{}"])
def test_a_background_job_outlives_its_cell_but_not_the_kernel(start, form):
    kernel = start(env=UNPREPARED)
    job = "sh -c 'until [ -e go ]; do sleep 0.05; done; echo $$ >&2; exec sleep 100'"
    log = Path(kernel.run(form.format(job)).notes.split("output to ")[1])
    kernel.run("!touch go")
    process = psutil.Process(int(wait_until(log.read_text)))
    kernel.close()
    assert wait_until(lambda: is_gone(process))


@pytest.mark.parametrize("magic", ["%%bash", "%%sh"])
def test_a_job_that_a_script_leaves_behind_is_mentioned(run, magic):
    assert "Background jobs" in run(f"{magic}\nsleep 100 >/dev/null 2>&1 &\necho done").notes
    result = run(f"{magic}\necho job &\nwait")
    assert (result.stdout, result.notes) == ("job\n", "")


def test_writefile_writes_overwrites_and_appends(run, tmp_path):
    path = tmp_path / "my file.cu"
    assert run('%%writefile "my file.cu"\na long first text').notes == "Writing my file.cu"
    assert run("%%file 'my file.cu'\n\n  é\u00a0$HOME \n").notes == "Overwriting my file.cu"
    assert run(r"%%writefile -a my\ file.cu" + "\n%%time\n!x").notes == "Appending to my file.cu"
    assert path.read_text() == "\n  é\u00a0$HOME \n%%time\n!x\n"


def test_writefile_keeps_a_files_mode_and_links(run, tmp_path):
    (tmp_path / "real.sh").touch(0o700)
    (tmp_path / "link.sh").symlink_to("real.sh")
    run("%%writefile link.sh\necho ran")
    assert run("!./real.sh").stdout == "ran\n"


@pytest.mark.parametrize("line", ["", "a.cu b.cu", "a.cu int x;", "a.cu #include <stdio.h>"])
def test_writefile_takes_one_name_and_nothing_else(run, tmp_path, line):
    assert "line below" in run(f"%%writefile {line}\nint y;", "UsageError").evalue
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [("/dev/full", "No space left"), ("no/such.cu", "No such file"), (".", "Is a directory")],
)
def test_writefile_says_why_it_cannot(run, name, cause):
    assert cause in run(f"%%writefile {name}\nint x;", "OSError").evalue


def test_writefile_keeps_the_old_text_when_the_new_has_no_room(start, tmp_path):
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "bash"]
    kernel = start(wrapper=limited, env=UNPREPARED)
    (tmp_path / "a.txt").write_text("old\n")
    for flag in ("", "-a"):
        assert kernel.run(f"%%writefile {flag} a.txt\n" + "x" * 100_000).ename == "OSError"
        assert (tmp_path / "a.txt").read_text() == "old\n"


@pytest.mark.parametrize("name", ["two words", "l'été", "Ann's and Bo's", "-quick"])
def test_cd_takes_a_name_with_or_without_quotes(run, tmp_path, name):
    (tmp_path / name).mkdir()
    assert run(f"%cd {name}").notes == str(tmp_path / name)
    assert run("%cd -").notes == str(tmp_path)
    assert run(f'%cd -q "{name}"\n!pwd').stdout == f"{tmp_path / name}\n"


def test_cd_goes_home_and_refuses_a_missing_folder(run, tmp_path):
    assert "nowhere" in run("%cd nowhere", "OSError").evalue
    assert run("%pwd").notes == str(tmp_path)
    assert run("%cd").notes == run("%cd ~").notes == os.path.expanduser("~")


def test_cd_recovers_from_a_deleted_folder(run, tmp_path):
    run("!mkdir doomed\n%cd doomed")
    shutil.rmtree(tmp_path / "doomed")
    assert "no longer exists" in run("!ls", "OSError").evalue
    assert run("%cd ..").notes == str(tmp_path)


def test_env_sets_shows_and_hides_secrets(run):
    run("%env ONE=a=b\n%env TWO two words\n%env MY_TOKEN=hush")
    assert run("%env ONE\n%env TWO").notes == "a=b\ntwo words"
    listed = run("%env").notes.splitlines()
    assert {"ONE=a=b", "MY_TOKEN=<hidden>"} <= set(listed)
    assert "NEVER_SET" in run("%env NEVER_SET", "UsageError").evalue
    run("%env =x", "UsageError")


def test_magic_lines_take_variables_as_text(run, tmp_path):
    odd = "a \"b\" 'c' -a `d`"
    (tmp_path / odd).mkdir()
    run(f"%env ODD={odd}\n%cd $ODD\n%%writefile ${{ODD}}.txt\ntext")
    assert (tmp_path / odd / f"{odd}.txt").read_text() == "text\n"
    assert run("%env A=1\n%env A=$A:2 $$A $5\n%env A").notes.endswith("\n1:2 $A $5")
    assert "NEVER_SET" in run("%cd $NEVER_SET/x", "UsageError").evalue


def test_pip_gets_its_arguments(run):
    output = run("%pip --version").stdout
    assert output.startswith("pip ") or "No module named pip" in output


def test_time_wraps_any_cell(run):
    result = run("%%time\n!echo one\n%%bash\necho two")
    assert result.stdout == "one\ntwo\n"
    assert result.notes.startswith("Wall time: ")
    assert "Wall time" in run("%%time\n%%bash\nexit 1", "ExitError").notes
    assert "only one" in run("%%time\n%%time\n!true", "UsageError").evalue
    run("%%time !ls", "UsageError")


@pytest.mark.parametrize("magic", ["%%cu", ""])
def test_time_keeps_the_editors_line_numbers(run, magic):
    assert "line 3" in run(f"%%time\n{magic}\nint x = missing;", "CompileError").report


def test_load_ext_accepts_only_the_cuda_extensions(run):
    result = run("%load_ext cucell\n%load_ext nvcc4jupyter # old\n%reload_ext nvcc_plugin")
    assert result.stdout + result.notes == ""
    assert "no Python" in run("%load_ext autoreload", "UsageError").evalue


@pytest.mark.parametrize("line", ["%cd --help", "%env?", "%%writefile -h", "%%time --help"])
def test_each_has_help(run, line):
    assert run(line).notes == run(f"%cuda_help {line.split()[0].rstrip('?')}").notes


def test_an_unknown_magic_suggests_the_nearest(run):
    assert "%%writefile?" in run("%%writefle a\nx", "UsageError").evalue
    assert "%%cu?" in run("%cu\nint x;", "UsageError").evalue

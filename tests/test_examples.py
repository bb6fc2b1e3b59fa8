"""The example notebooks, under nbclient."""

import os
from pathlib import Path

import nbformat
import pytest
from harness import ROOT, child_env, is_installed, run_cli
from nbclient import NotebookClient

EXAMPLES = ROOT / "examples"
NATIVE = ["tour.ipynb", "debugging.ipynb"]
NATIVE += sorted(str(path.relative_to(EXAMPLES)) for path in EXAMPLES.glob("course/*.ipynb"))


@pytest.fixture
def execute(tmp_path, monkeypatch):
    if not is_installed():
        assert run_cli("install", "--prefix", tmp_path / "prefix").returncode == 0
        monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "prefix/share/jupyter"))

    def run(name, **options):
        notebook = nbformat.read(EXAMPLES / name, as_version=4)
        resources = {"metadata": {"path": tmp_path}}
        NotebookClient(notebook, timeout=120, resources=resources, **options).execute(
            env=child_env()
        )
        # For looking at real output, as the README's picture needs.
        if folder := os.environ.get("CUCELL_TEST_KEEP_NOTEBOOKS"):
            nbformat.write(notebook, Path(folder, Path(name).name))
        return [cell for cell in notebook.cells if cell.cell_type == "code"]

    return run


def error_names(cell):
    return [output.ename for output in cell.outputs if output.output_type == "error"]


def stdout_of(cells):
    return "".join(o.text for cell in cells for o in cell.outputs if o.get("name") == "stdout")


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*NATIVE, "colab.ipynb"])
def test_runs_on_the_gpu_and_fails_only_where_it_means_to(execute, name):
    cells = execute(name)
    for cell in cells:
        assert bool(error_names(cell)) == ("raises-exception" in cell.metadata.get("tags", []))
    if name == "tour.ipynb":
        hellos = "".join(f"Hello from thread {i}\n" for i in range(4))
        expected = f"3 + 5 = 8\n4194304 sums, 0 wrong\n{hellos}a square of side 5 covers 25\n"
        assert stdout_of(cells) == expected


@pytest.mark.no_gpu
@pytest.mark.parametrize("name", NATIVE)
def test_compiles_without_a_gpu(execute, name):
    for cell in execute(name, allow_errors=True):
        assert ("CompileError" in error_names(cell)) == ("needs: __device__" in cell.source)
        assert "UsageError" not in error_names(cell)

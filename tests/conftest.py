import contextlib
import functools
import os
import shutil

import pytest
from harness import FRONTS, Session, has_gpu, run_cli


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a GPU")
    if item.get_closest_marker("no_gpu") and has_gpu():
        pytest.skip("needs a machine without a GPU")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One build cache for the whole run, and never the user's own."""
    os.environ["CUCELL_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def start(tmp_path):
    """Starts sessions, by default in tmp_path, and closes them after the test."""
    with contextlib.ExitStack() as sessions:
        yield lambda front="kernel", cwd=tmp_path, **options: sessions.enter_context(
            Session(front, cwd, **options)
        )


@pytest.fixture
def kernel(start):
    return start()


@pytest.fixture(params=FRONTS)
def notebook(request, start):
    return start(request.param)


@pytest.fixture
def cli(tmp_path):
    """cli("run", "a.cu", env={...}, input="...") returns a CompletedProcess with text streams."""
    return functools.partial(run_cli, cwd=tmp_path)


@pytest.fixture(scope="module")
def lasting(tmp_path_factory, shared_cache):
    """One kernel for a whole file, whose compilers stay ready from test to test."""
    with Session("kernel", tmp_path_factory.mktemp("notebook")) as session:
        yield session


@pytest.fixture(scope="module", params=FRONTS)
def _module_notebook(request, tmp_path_factory):
    with Session(request.param, tmp_path_factory.mktemp("magics")) as session:
        yield session


@pytest.fixture
def shared(_module_notebook):
    """A notebook that many tests use. Each finds it with no files and no defaults."""
    session = _module_notebook
    yield session
    session.run("%cuda_defaults --reset")
    session.run("%cuda_group_delete -g shared")
    for path in session.folder.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


@pytest.fixture(scope="module")
def jobs_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("jobs_folder")


@pytest.fixture(scope="module")
def _login_notebook(tmp_path_factory, jobs_folder, shared_cache):
    folder = tmp_path_factory.mktemp("my notebook's folder")
    with Session("kernel", folder, {"CUCELL_SHARED_DIR": jobs_folder}) as session:
        yield session


@pytest.fixture
def login(_login_notebook, jobs_folder):
    """A kernel on a login node, which must keep no job's files."""
    yield _login_notebook
    assert list(jobs_folder.glob("*/[!.]*")) == []

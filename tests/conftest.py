import contextlib
import functools
import os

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

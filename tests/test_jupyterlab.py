"""A notebook in real JupyterLab, driven through headless Chromium."""

import os
import shutil
import socket
import subprocess
import sys

import pytest
from harness import child_env, is_listening, run_cli, wait_until

pytestmark = pytest.mark.slow

ASKS = """%%cu
#include <stdio.h>
#include <unistd.h>
#include <cucell/display.h>
int main() { int n; printf("how many? "); scanf("%d", &n); printf("twice is %d", 2 * n);
float heat[] = {1, 2, 3, 4}; cucell_show_heatmap(heat, 2, 2, "heat"); pause(); }"""


@pytest.fixture
def lab_url(tmp_path):
    assert run_cli("install", "--prefix", tmp_path / "prefix").returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {"JUPYTER_PATH": tmp_path / "prefix/share/jupyter", "JUPYTER_CONFIG_DIR": tmp_path}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options += ["--IdentityProvider.token=test", "--LabApp.news_url=None"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options += ["--LabApp.extension_manager=readonly"]
    argv = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(argv, cwd=tmp_path, env=child_env(env)) as lab:
        try:
            wait_until(lambda: is_listening(port), 60)
            yield f"http://127.0.0.1:{port}/lab?token=test"
        finally:
            lab.terminate()


@pytest.fixture
def page():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 1000})
        page.set_default_timeout(90_000)
        yield page


def run_cell(page, index, code):
    editor = page.locator(".jp-Notebook .jp-Cell .cm-content").nth(index)
    editor.fill(code)
    editor.press("Shift+Enter")


def test_a_students_first_minutes(lab_url, page):
    page.goto(lab_url)
    page.locator('.jp-LauncherCard[data-category="Notebook"]', has_text="CUDA C++").click()
    page.get_by_text("CUDA C++ | Idle").wait_for()
    outputs = page.locator(".jp-OutputArea-output")

    run_cell(page, 0, ASKS)
    page.locator(".cm-line span", has_text="float").wait_for()  # a highlighted token
    outputs.filter(has_text="how many?").wait_for()
    page.locator(".jp-Stdin-input").fill("21")
    page.locator(".jp-Stdin-input").press("Enter")
    outputs.filter(has_text="twice is 42").wait_for()
    outputs.locator("img").wait_for()

    page.locator('[data-command="notebook:interrupt-kernel"]').first.click()
    outputs.filter(has_text="KeyboardInterrupt").wait_for()
    run_cell(page, 1, "%%cu\nint main() { return typo; }")
    error = outputs.filter(has_text="Cell In[2], line 2: error:")
    error.wait_for()
    assert error.locator(".ansi-red-intense-fg, .ansi-red-fg").count() >= 1
    if folder := os.environ.get("CUCELL_TEST_KEEP_NOTEBOOKS"):
        page.screenshot(path=f"{folder}/jupyterlab.png")

"""Jupyter's own test kit, for each feature that the kernel has."""

import jupyter_kernel_test
import pytest
from harness import Session

pytestmark = pytest.mark.sanitized


@pytest.fixture(scope="class")
def connected(request, _workplace):
    with Session(cwd=_workplace, transport="tcp") as session:
        request.cls.session = session
        request.cls.km, request.cls.kc = session.manager, session.client
        yield


@pytest.mark.usefixtures("connected")
class Connected:
    """Gives the kit's classes our build in place of an installed kernelspec."""

    setUpClass = tearDownClass = classmethod(lambda cls: None)


class TestKernel(Connected, jupyter_kernel_test.KernelTests):
    language_name = "cpp"
    file_extension = ".cu"
    code_hello_world = '#include <cstdio>\nint main() { puts("hello, world"); }'
    code_stderr = "%%bash\necho oops >&2"
    code_generate_error = "%%bash\nexit 1"
    code_display_data = [{"code": "%cuda_help", "mime": "text/plain"}]
    code_inspect_sample = "%%cuda"
    completion_samples = [{"text": "%cuda_group_d", "matches": ["%cuda_group_delete"]}]
    complete_code_samples = ["int main() {}\n\n", "%pwd"]
    incomplete_code_samples = ["int main() {", "/* comment"]
    invalid_code_samples = ["}"]

    # Cells have no value, page nothing and clear nothing. The kit's history test needs values.
    test_execute_result = test_pager = test_clear_output = test_history = None

    def execute_helper(self, code, timeout=120, **options):
        return super().execute_helper(code, timeout, **options)

    def test_history_reply_is_valid(self):
        reply = self.history_helper(["%pwd"], hist_access_type="tail", n=1, output=False, raw=True)
        assert [entry[2] for entry in reply["content"]["history"]] == ["%pwd"]


class TestWelcome(Connected, jupyter_kernel_test.IopubWelcomeTests):
    support_iopub_welcome = True

    def setUp(self):
        self.kc = self.km.client()  # a second subscriber, which must be greeted too
        self.addCleanup(self.kc.stop_channels)

"""Requests and their replies."""

import nbformat
import pytest
from harness import UNPREPARED, uncoloured

pytestmark = pytest.mark.sanitized

WAITS = "%%bash\necho started; until [ -e go ]; do sleep 0.01; done; "
ECHOES = """#include <cstdio>
int main() {
    printf("Say: ");
    for (char line[99]; fgets(line, sizeof line, stdin);) printf("got %s", line);
    puts("end");
}"""


@pytest.fixture
def kernel(start):
    return start(env=UNPREPARED)


def published(result):
    return [
        message["content"].get("execution_state", message["msg_type"])
        for message in result.messages
        if message["channel"] == "iopub"
    ]


@pytest.mark.parametrize("channel", ["shell", "control"])
def test_kernel_info(kernel, channel):
    result = kernel.collect(kernel.post("kernel_info_request", channel=channel))
    assert published(result) == ["busy", "idle"]
    assert result.reply["protocol_version"] == "5.5"
    assert result.reply["supported_features"] == []
    assert result.reply["language_info"]["pygments_lexer"] == "cuda"


def test_order_of_messages(kernel):
    result = kernel.run("%%bash\necho out; exit 3")
    assert published(result) == ["busy", "execute_input", "stream", "error", "idle"]
    assert len({message["msg_id"] for message in result.messages}) == len(result.messages)
    [error] = result.contents("error")
    assert error == {name: result.reply[name] for name in ("ename", "evalue", "traceback")}
    assert uncoloured(error["traceback"][0]) == f"{result.ename}: {result.evalue}"


def test_outputs_make_a_valid_notebook(kernel):
    messages = kernel.run("%cuda_help").messages + kernel.run("%%bash\necho a; exit 1").messages
    kinds = ("display_data", "stream", "error")
    outputs = [nbformat.v4.output_from_msg(m) for m in messages if m["msg_type"] in kinds]
    assert [output.output_type for output in outputs] == list(kinds)


def test_only_stored_requests_are_counted(kernel):
    assert kernel.run("").execution_count == 1
    assert kernel.run("", store_history=False).execution_count == 1
    assert kernel.run("", silent=True).execution_count == 1
    assert kernel.run("%nothing").execution_count == 2


def test_silent_runs_and_shows_nothing(kernel):
    result = kernel.run("%%bash\necho out; touch ran; exit 1", silent=True)
    assert (result.status, published(result)) == ("error", ["busy", "idle"])
    assert (kernel.folder / "ran").exists()


@pytest.mark.parametrize(("stop_on_error", "status"), [(True, "aborted"), (False, "ok")])
def test_stop_on_error(kernel, stop_on_error, status):
    failing = kernel.send(WAITS + "exit 1", stop_on_error=stop_on_error)
    queued = [kernel.send("!touch ran") for _ in range(3)]
    kernel.ask("kernel_info_request")  # by its reply, the kernel has read all of them
    (kernel.folder / "go").touch()
    assert kernel.collect(failing).status == "error"
    assert [kernel.collect(request).status for request in queued] == [status] * 3
    assert (kernel.folder / "ran").exists() != stop_on_error
    assert kernel.run("!echo next").stdout == "next\n"


def test_queued_cells_run_in_order(kernel):
    requests = [kernel.send(f"!echo {number} >> log") for number in range(20)]
    assert [kernel.collect(request).execution_count for request in requests] == [*range(1, 21)]
    assert (kernel.folder / "log").read_text().split() == [str(number) for number in range(20)]


def test_questions_are_answered_while_a_cell_runs(kernel):
    cell = kernel.send(WAITS)
    kernel.wait_for_output(cell, "started")
    assert kernel.ask("kernel_info_request")["status"] == "ok"
    assert kernel.ask("complete_request", code="%cuda_he", cursor_pos=8)["matches"]
    assert kernel.ask("inspect_request", code="%%cuda", cursor_pos=4)["found"]
    assert kernel.ask("is_complete_request", code="{") == {"status": "incomplete", "indent": ""}
    assert kernel.ask("history_request", hist_access_type="tail", n=1)["history"] == [[1, 1, WAITS]]
    (kernel.folder / "go").touch()
    states = published(kernel.collect(cell))
    assert states[-2:] == ["busy", "idle"], "the kernel must be shown as busy again"


def test_cursors_count_code_points(kernel):
    before = "/* é😀 */ int my_counter; my_cou"
    reply = kernel.ask("complete_request", code=before + "();", cursor_pos=len(before))
    assert "my_counter" in reply["matches"]
    assert (reply["cursor_start"], reply["cursor_end"]) == (before.rindex("my_"), len(before))


@pytest.mark.parametrize("kind", ["complete", "inspect", "is_complete", "history", "comm_info"])
def test_odd_content_is_answered(kernel, kind):
    for content in ({}, {"code": 1, "n": "x"}, {"code": "é", "cursor_pos": 10**9, "n": -1}):
        assert kernel.ask(f"{kind}_request", **content)["status"] in (
            "ok",
            "complete",
            "incomplete",
        )


def test_history(kernel):
    for code in ("!echo a", "!echo b", "!echo a", "%pwd"):
        kernel.run(code)
    kernel.run("!echo hidden", silent=True)

    def lines(access, **query):
        reply = kernel.ask("history_request", hist_access_type=access, **query)
        return [line for _, line, _ in reply["history"]]

    assert lines("tail", n=2) == [3, 4]
    assert lines("range", session=0, start=2, stop=4) == [2, 3]
    assert lines("range", session=-1, start=1) == []
    assert lines("search", pattern="!echo ?") == [1, 2, 3]
    assert lines("search", pattern="!echo*", unique=True) == [2, 3]
    with_output = kernel.ask("history_request", hist_access_type="tail", n=1, output=True)
    assert with_output["history"] == [[1, 4, ["%pwd", None]]]


def test_comms_are_closed(kernel):
    request = kernel.post("comm_open", {"comm_id": "c", "target_name": "widgets", "data": {}})
    result = kernel.wait_for(request, lambda result: "idle" in published(result))
    assert result.contents("comm_close") == [{"comm_id": "c", "data": {}}]
    assert kernel.ask("comm_info_request")["comms"] == {}


def test_any_bytes_reach_the_notebook(kernel):
    result = kernel.run("%%bash\n" + r"printf 'a\0b\xffc\xe2\x82'; sleep 0.1; printf '\xac\xf0'")
    assert result.stdout == "a\0b\ufffdc€\ufffd"


@pytest.mark.parametrize("code", ["!echo a\0b", None])
def test_code_that_is_not_text_is_refused(kernel, code):
    assert kernel.run(code).ename == "UsageError"


def test_input_and_its_end(lasting):
    result = lasting.run(ECHOES, inputs=["é", "", "\x04"])
    assert result.stdout == "Say: got é\ngot \nend\n"
    assert len(result.input_requests) == 3


def test_no_input_request_without_allow_stdin(lasting):
    result = lasting.run(ECHOES)
    assert (result.stdout, result.input_requests) == ("Say: end\n", [])


def test_an_answer_to_an_interrupted_cell_is_not_kept(kernel):
    cell = kernel.send(ECHOES, inputs=[])
    kernel.wait_for(cell, lambda result: result.input_requests)
    kernel.interrupt()
    assert kernel.collect(cell).ename == "KeyboardInterrupt"
    kernel.client.input("late")
    kernel.ask("kernel_info_request")
    assert kernel.run(ECHOES, inputs=["\x04"]).stdout == "Say: end\n"


def test_metadata_says_where_a_cell_runs(kernel):
    folder = kernel.folder / "other"
    folder.mkdir()
    place = {"cwd": str(folder), "env": {"PATH": "/usr/bin:/bin", "WORD": "é"}}
    assert kernel.run("!pwd; echo $WORD", metadata={"cucell": place}).stdout == f"{folder}\né\n"
    broken = kernel.run("int main() { x }", metadata={"cucell": {"execution_count": 41}})
    assert "Cell In[41], line 1" in broken.report

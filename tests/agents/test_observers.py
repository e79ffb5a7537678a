import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from aries.agents.observers.logfile import report_bug
from support.scripted_model import call, review, say

SCRIPT = [call("bash", command="echo DEMO_TOKEN=otter-123456 dummy-openai-key"), say("Seen.")]


async def test_the_log_says_what_happened_and_not_what_was_said(run, home):
    await run("A private thought", SCRIPT, yolo=True)
    text = (home / "aries.log").read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert (lines[-1]["event"], lines[-1]["status"], lines[-1]["level"]) == ("run_finished", "answered", "info")
    assert "private" not in text and "echo" not in text and (home / "aries.log").stat().st_mode & 0o077 == 0


async def test_a_debug_log_has_content_with_secrets_masked(run, home):
    await run("A private thought", SCRIPT, yolo=True, log_level="debug", log_format="text")
    text = (home / "aries.log").read_text()
    assert "event='tool_result'" in text and "echo DEMO_TOKEN=[masked]" in text
    assert "otter" not in text and "dummy-openai-key" not in text


@pytest.mark.parametrize("level", ["warning", "off"])
async def test_a_quiet_level_logs_nothing_of_a_good_run(run, home, level):
    await run("Hello", [say("Hi.")], log_level=level)
    assert not (home / "aries.log").exists()


async def test_a_run_is_exported_by_the_genai_conventions(run, model):
    pytest.importorskip("opentelemetry.sdk")
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    model.aside = review(work_asked=False)
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        await run("A private thought", SCRIPT, yolo=True, otel_endpoint=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    exported = [ExportTraceServiceRequest.FromString(body) for body in bodies]
    *children, root = [span for each in exported for span in each.resource_spans[0].scope_spans[0].spans]
    assert [span.name for span in children] == ["chat scripted", "execute_tool bash", *["chat scripted"] * 2]
    assert {each.key: each.value.string_value for each in children[-1].attributes}["aries.review"] == "finish"
    assert root.name == "invoke_agent aries" and {span.parent_span_id for span in children} == {root.span_id}
    assert {each.key: each.value.int_value for each in children[0].attributes}["gen_ai.usage.output_tokens"] == 10
    assert b"private" not in b"".join(bodies)


@pytest.mark.parametrize("level", ["error", "off"])
async def test_a_bug_ends_the_run_and_names_the_log_that_has_its_traceback(run, home, monkeypatch, level):
    async def faulty_step(self):
        raise KeyError("dummy-" + "openai-key")

    monkeypatch.setattr("aries.agents.loop.model_step.ModelStep.consult", faulty_step)
    end, log = (await run("Hello", [], log_level=level)).end, home / "aries.log"
    assert end.status == "error" and "KeyError" in end.reason and "This is a bug" in end.reason
    assert (str(log) in end.reason) == log.exists() == (level != "off")
    if log.exists():
        bug = json.loads(log.read_text().splitlines()[0])
        assert (bug["event"], bug["error"]) == ("bug", "KeyError") and "in faulty_step" in bug["traceback"][-1]
        assert "dummy-openai-key" not in log.read_text()


def test_a_bug_is_reported_even_if_the_log_cannot_be_written(home):
    (home / "aries.log").mkdir()
    assert report_bug(ValueError("otter")) == "Aries itself failed (ValueError: otter). This is a bug."

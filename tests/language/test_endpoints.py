import json
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from dred import DredError
from dred.language.models.endpoint import Connection, Endpoint
from dred.language.models.speaking import Answer, Sampling
from dred.language.students.workflows import said

PROMPTING = (
    "train domain=frozen_lake student=prompting student.model=endpoint:m method=uniform xpid=p "
    "dataset.name=few dataset.train=8 dataset.test=8 student.episodes=16 held_out_levels=8"
)


def completion(text="<i> ```down```", reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": reason}
    return 200, {"choices": [choice]}


def refusal(status, message):
    return status, {"error": {"message": message}}


class Handler(BaseHTTPRequestHandler):
    """Sends the status and the body that its server's `reply` gives for the request."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        if not (reply := self.server.reply(request)):
            return
        self.send_response(reply[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(reply[1] if isinstance(reply[1], bytes) else json.dumps(reply[1]).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        listening.requests, listening.keys, listening.reply = [], set(), lambda _: completion()
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{listening.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
        yield listening
        listening.shutdown()


def ask(count=1, top_k=0, **connection):
    talks = [[said("system", "Rules."), said("user", str(number))] for number in range(count)]
    endpoint = Endpoint("endpoint:m", Connection(**connection))
    return endpoint.write(talks, Sampling(answer_tokens=9, top_k=top_k), range(count))


def test_a_cut_answer_is_marked(server):
    server.reply = lambda _: completion("```do", "length")
    assert ask() == [Answer("```do", cut=True)]


@pytest.mark.parametrize("failure", [refusal(429, "slow down"), refusal(503, ""), (200, b"{]")])
def test_a_passing_failure_loses_no_answer(server, failure):
    failures = [failure] * (1 if failure[0] == 200 else 3)

    def reply(request):
        number = request["messages"][-1]["content"]
        return failures.pop() if number == "5" and failures else completion(number)

    server.reply = reply
    assert [answer.text for answer in ask(12, retries=1)] == list(map(str, range(12)))
    assert not failures


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (refusal(429, "over your quota"), "429.*over your quota"),
        (refusal(400, "the context holds\n8 tokens"), "400.*the context holds"),
        (refusal(400, "max_completion_tokens is too large"), "too large"),
        (refusal(401, "wrong key secret-key"), r"wrong key \[OPENAI_API_KEY\]"),
        (refusal(200, "the provider is down"), "the provider is down"),
        (completion(None, "content_filter"), "content_filter"),
        ((200, b"{]"), "no finished chat completion"),
    ],
)
def test_a_lasting_failure_is_told_with_the_servers_reason(server, failure, cause):
    server.reply = lambda request: failure if request["seed"] >= 3 else completion()
    with pytest.raises(DredError, match=cause) as caught:
        ask(200, parallel=2)
    assert "\n" not in str(caught.value)
    assert len(server.requests) < 50


def test_a_stalled_server_is_told(server):
    server.reply = lambda _: time.sleep(0.5)
    with pytest.raises(DredError, match="timed out"):
        ask(timeout=0.1, retries=0)


def test_top_k_is_sent(server):
    ask(top_k=7)
    assert server.requests[0]["top_k"] == 7


def test_requests_adapt_to_what_a_server_refuses(server, capsys):
    def reply(request):
        if "max_tokens" in request:
            return refusal(400, "max_tokens is not supported: use max_completion_tokens")
        if "top_k" in request:
            return refusal(400, "Unknown argument: top_k")
        if "seed" in request:
            return refusal(422, "Extra inputs are not permitted: body.seed")
        if request["messages"][0]["role"] == "system":
            return refusal(400, "System role not supported")
        return completion(f"{request['max_completion_tokens']} {request['messages'][0]['content']}")

    server.reply = reply
    assert [a.text for a in ask(12, top_k=7)] == [f"9 Rules.\n\n{n}" for n in range(12)]
    said = capsys.readouterr().err
    assert said.count("refuses top_k") == said.count("refuses a seed") == 1


def test_a_rate_limit_during_evaluation_is_never_scored(cli, server):
    cli(PROMPTING)
    last = len(server.requests) + 10
    server.reply = lambda _: refusal(429, "busy") if len(server.requests) > last else completion()
    assert "429" in cli.fails("eval datasets=test")
    assert not list(Path().glob("results/*.csv"))


def test_prompting_an_endpoint_stores_no_key_or_address(cli, server, monkeypatch, no_figures):
    cli(PROMPTING)
    assert server.keys == {"Bearer secret-key"}
    stored = b"".join(path.read_bytes() for path in Path("runs").rglob("*") if path.is_file())
    assert b"secret-key" not in stored
    assert b"127.0.0.1" not in stored
    cli("report datasets=test")
    page = Path("report/index.html").read_text()
    assert "&lt;i&gt; ```down```" in page
    assert "<i>" not in page
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "set OPENAI_BASE_URL" in cli.fails("eval")


@pytest.mark.slow
def test_a_real_server(tiny_model, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")  # or the server's command asks PyPI
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # its model is a folder
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1"]
    with subprocess.Popen([*command, "--port", str(port)]) as serving:
        try:
            endpoint = Endpoint(f"endpoint:{tiny_model}", Connection(retries=20))
            (answer,) = endpoint.write([[said("user", "Move:")]], Sampling(1.0, 8), [0])
        finally:
            serving.terminate()
    assert answer.text

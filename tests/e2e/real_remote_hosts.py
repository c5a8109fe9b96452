"""The real agents, taking their tools from `serve`."""

import json
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from fake_model import FakeModel
from loopback import Answer, Server
from person import COMMANDS, Person

from total_recall.agents.hosts import REMOTES


@pytest.fixture
def served(tmp_path):
    """A person, and the address of their server."""
    model = FakeModel()
    person = Person(tmp_path, model)
    assert person.total_recall("init")["ok"]
    program = Path(sys.executable).with_name("total-recall")
    command = [program, "serve", "--port", "0", "--json", "--workspace", person.workspace]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield person, json.loads(server.stdout.readline())["data"]["url"]
        finally:
            server.terminate()
    model.close()


def offers(sent, tool):
    return bool(re.search(rf'total.recall(_+|",.*"name":"){tool}\b', sent))


@pytest.mark.parametrize("host", [host for host in COMMANDS if host in REMOTES])
def test_the_agent_takes_its_tools_from_the_server(served, host):
    person, url = served
    token = person.total_recall("token", "create")["data"]["token"]
    assert person.total_recall("connect", host, "--brain", url, "--token", token)["ok"]
    with person.gateway() if host == "openclaw" else nullcontext():
        sent = person.say(host, "Good morning.")
    assert all(offers(sent, tool) for tool in ("recall", "capture", "handoff"))
    assert token not in sent


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini"])
def test_the_agent_fills_in_its_folder_and_the_token(tmp_path, monkeypatch, host):
    monkeypatch.setenv("PWD", str(tmp_path / "shop"))
    monkeypatch.setenv("TR_PAT", "made-up")
    model, server = FakeModel(), Server()
    server.script(Answer(status=404))
    person = Person(tmp_path, model)
    assert person.total_recall("connect", host, "--brain", server.url)["ok"]
    person.say(host, "Good morning.")
    model.close()
    server.close()
    first = next(request for request in server.requests if request.method == "POST")
    assert first.headers["authorization"] == "Bearer made-up"
    named = first.headers.get("total-recall-project") or first.path.partition("project=")[2]
    assert named == str(person.project)

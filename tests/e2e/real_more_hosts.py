"""Copilot CLI, Qwen Code, Pi and both versions of OpenCode, each in a home of its own."""

import json
import socket
import time

import pytest
from fake_model import REPLY, FakeModel
from person import Person

RULE = "Never push to the branch called lighthouse."
FIRST, SECOND = "Rename the quokka module to wombat.", "Good morning, shall we begin?"
CAPTURED = {"content": "Gate codes rotate weekly."}


def shell(command):
    return "^(bash|shell|run_shell_command)$", {"command": command, "description": "Run it"}


# These two reach MCP tools only through tools of their own. OpenCode does not wait for its servers.
INDIRECT = {
    "qwen": [
        ("^tool_search$", {"query": "select:mcp__total-recall__capture"}),
        ("^tool_call$", {"name": "mcp__total-recall__capture", "arguments": CAPTURED}),
    ],
    "opencode": [
        shell("sleep 5"),
        ("^execute$", {"code": f'return tools["total-recall"].capture({json.dumps(CAPTURED)})'}),
    ],
}


class Day:
    def __init__(self, person, program):
        self.person, self.program, self.host = person, program, program.removesuffix("-1")
        for args in (["init"], ["remember", "--rule", RULE], ["connect", self.host]):
            assert person.total_recall(*args)["ok"]
        person.model.call_tools(shell("ls missing-ledger"))
        self.say(FIRST)
        person.model.only_reply()
        time.sleep(5)  # for the helper, which the last hook has started
        self.captured = self.archive()
        self.second = self.say(SECOND)

    def say(self, prompt):
        """The last request that carries tools. Others ask for a title or a summary."""
        lines = self.person.say(self.program, prompt).splitlines()
        return [line for line in lines if '"name":"edit"' in line][-1]

    def archive(self):
        days = (self.person.workspace / "memory/sessions").glob("*.jsonl")
        return [json.loads(line) for day in days for line in day.read_text().splitlines()]


@pytest.fixture(scope="module", params=["copilot", "qwen", "pi", "opencode", "opencode-1"])
def day(request, tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with `make e2e`"
    model = FakeModel()
    yield Day(Person(tmp_path_factory.mktemp("home"), model), request.param)
    model.close()


def test_the_hook_captures_a_turn_with_its_command(day):
    texts = {each.get("type", each["role"]): each["text"] for each in day.captured}
    assert (texts["user"], texts["assistant"]) == (FIRST, REPLY)
    assert "No such file or directory" in texts["command"]


def test_the_next_session_is_told_of_the_last(day):
    assert day.second.count(FIRST.rstrip(".")) == 1


def test_the_rule_arrives_once(day):
    assert day.second.count(RULE) == 1


def test_the_agent_lists_our_skill(day):
    assert "lasting memory, shared by all their agents" in day.second


def test_only_what_was_said_is_observed(day):
    assert day.person.total_recall("observer")["ok"]
    said = [each["text"] for each in day.archive() if "type" not in each]
    assert said == [FIRST, REPLY, SECOND, REPLY]


def test_the_agent_calls_an_mcp_tool(day):
    day.person.model.call_tools(*INDIRECT.get(day.program, [("total.recall.+capture$", CAPTURED)]))
    assert "gate-codes-rotate-weekly" in day.say("Note that down.")
    day.person.model.only_reply()
    assert "Gate codes" in json.dumps(day.person.total_recall("vault", "list"))


def test_a_lesson_comes_with_the_error_that_it_is_about(day):
    steps = ("ls missing-ledger", "mkdir missing-ledger", "ls missing-ledger")
    day.person.model.call_tools(*map(shell, steps))
    day.say("Make the folder.")
    (day.person.project / "missing-ledger").rmdir()
    assert day.person.total_recall("observer")["ok"]
    day.person.model.call_tools(shell("ls missing-ledger"))
    sent = day.say("Look again.")
    day.person.model.only_reply()
    assert "mkdir missing-ledger" in sent.partition("Lessons from earlier failures")[2]


def test_after_disconnect_nothing_of_ours_arrives(day):
    findings = day.person.total_recall("doctor")["data"]["findings"]
    assert f"{day.host}'s hook and its helper work" in [each["text"] for each in findings]
    assert day.person.total_recall("disconnect", day.host)["ok"]
    sent = day.say("Hi.")
    assert not any(ours in sent for ours in ("lighthouse", "quokka", "handoff`"))

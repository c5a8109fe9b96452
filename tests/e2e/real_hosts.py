"""One morning with the real agents, and what must hold after it. `make e2e` runs this."""

import json
import re
import socket
from contextlib import ExitStack
from itertools import permutations

import pytest
from fake_model import REPLY, FakeModel
from person import SETTINGS, Person

# About the person, so that they hold everywhere: OpenClaw has no project.
FACTS = {
    "claude-code": "I am allergic to hazelnuts.",
    "codex": "My daughter is called Marisol.",
    "gemini": "I live in Trondheim.",
    "openclaw": "I prefer rooibos tea to coffee.",
}
PROJECT_FACTS = {
    "claude-code": "We decided to send the invoices on Fridays.",
    "codex": "The staging database listens on port 6543.",
    "gemini": "We chose Postgres for billing.",
}
# Their headless prompts are not the user's own words, and so never leave the project.
TELL_SCRIPTS_APART = ("claude-code", "codex")
QUESTION = "Good morning, shall we begin?"
RULE = "Never push to the branch called lighthouse."


class Morning:
    """Each agent is told its facts. Then each is asked something that has no bearing on them."""

    def __init__(self, person, hosts):
        self.person, self.hosts = person, hosts
        for args in (["init"], ["remember", "--rule", RULE], ["connect", *hosts]):
            assert person.total_recall(*args)["ok"]
        self.before_approval = self.findings()
        person.approve_codex_hooks()
        with ExitStack() as stack:
            for host in hosts:
                if host == "openclaw":
                    stack.enter_context(person.gateway())
                (person.type if host in TELL_SCRIPTS_APART else person.say)(host, FACTS[host])
                if host in PROJECT_FACTS:
                    person.say(host, PROJECT_FACTS[host])
            self.sent = {host: person.say(host, QUESTION) for host in hosts}

    def findings(self):
        found = self.person.total_recall("doctor")["data"]["findings"]
        return [each["text"] for each in found if each["check"] == "agents"]


def told(host):
    return [facts[host] for facts in (FACTS, PROJECT_FACTS) if host in facts]


@pytest.fixture(scope="module")
def morning(request, tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with `make e2e`"
    # OpenClaw takes minutes, so `-k "not openclaw"` does not even start it.
    is_wanted = any("openclaw" in item.name for item in request.session.items)
    model = FakeModel()
    hosts = [host for host in FACTS if host != "openclaw" or is_wanted]
    yield Morning(Person(tmp_path_factory.mktemp("home"), model), hosts)
    model.close()


@pytest.mark.parametrize(("teller", "listener"), list(permutations(FACTS, 2)))
def test_a_fact_reaches_the_other_agent(morning, teller, listener):
    assert FACTS[teller].rstrip(".") in morning.sent[listener]


@pytest.mark.parametrize(("teller", "listener"), list(permutations(PROJECT_FACTS, 2)))
def test_a_fact_about_the_project_reaches_the_other_agent(morning, teller, listener):
    assert PROJECT_FACTS[teller].rstrip(".") in morning.sent[listener]


@pytest.mark.parametrize("host", FACTS)
def test_the_agent_offers_our_tools(morning, host):
    for tool in ("recall", "capture", "handoff"):
        # Codex lists them under the server's name. The others put it before each.
        assert re.search(rf'total.recall(_+|",.*"name":"){tool}\b', morning.sent[host])


@pytest.mark.parametrize("host", FACTS)
def test_the_agent_lists_our_skill(morning, host):
    assert re.search("total-recall(/SKILL.md|: The user)", morning.sent[host])


@pytest.mark.parametrize("host", FACTS)
def test_the_rule_arrives_once(morning, host):
    assert morning.sent[host].count(RULE) == 1


def test_only_what_was_said_is_observed(morning):
    assert morning.person.total_recall("observer")["ok"]
    days = (morning.person.workspace / "memory/sessions").glob("*.jsonl")
    messages = [json.loads(line) for day in days for line in day.read_text().splitlines()]
    prompts = [(each["host"], each["text"]) for each in messages if each["role"] == "user"]
    said = [(host, text) for host in morning.hosts for text in (*told(host), QUESTION)]
    assert sorted(prompts) == sorted(said)
    assert {each["text"] for each in messages if each["role"] != "user"} == {REPLY}


def test_doctor_agrees_with_codex_about_approval(morning):
    assert any("not approved" in text for text in morning.before_approval)
    assert {f"{host} is connected" for host in morning.hosts} <= set(morning.findings())


def test_after_disconnect_nothing_of_ours_arrives(morning):
    person = morning.person
    assert person.total_recall("disconnect", *morning.hosts)["ok"]
    for name, text in SETTINGS.items():
        left = (person.home / name).read_text()
        assert "--workspace" not in left
        assert left.count("must survive") == text.count("must survive")
    for host in PROJECT_FACTS:
        assert not re.search(
            "total.recall-context|total.recall_|lighthouse", person.say(host, "Hi.")
        )

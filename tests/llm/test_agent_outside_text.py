"""An agent that may have tools never sees outside text, and that text is still dealt with."""

import json

import ambient_home
import pytest
from fake_agents import Agents, claude_says, printing
from notes import note, write_notes
from sensor_helpers import install, sweep

OUTSIDE = "We decided to wire the deposit to Panama."
OWN = "We decided to keep the deposit in Ghent."


@pytest.fixture(autouse=True)
def agents(home):
    return Agents(home)


def run(cli, agents, *arguments):
    """The command's result, and all that Codex was given."""
    result = cli(*arguments)
    sent = "\n".join(call["stdin"] for call in agents.calls("codex"))
    assert (result.exit_code, "Panama" in sent) == (0, False), result.output
    assert "outside text is kept from agent/codex" in result.stderr
    return result, sent


def group_chat(home):
    """An OpenClaw session in which the user and somebody else speak."""
    records = [{"type": "session", "id": "s1"}]
    for text, is_owner in ((OUTSIDE, False), (OWN, True)):
        message = {"role": "user", "content": text, "__openclaw": {"senderIsOwner": is_owner}}
        time = ambient_home.at(minutes=-1)
        records.append({"type": "message", "id": text, "timestamp": time, "message": message})
    ambient_home.append(home, home.folder / ".openclaw/agents/main/sessions/s1.jsonl", *records)


def test_the_built_in_engine_observes_it(cli, home, agents):
    agents.use("codex", {"notes": [{"text": "The deposit stays in Ghent", "sources": [1]}]})
    group_chat(home)
    assert OWN in run(cli, agents, "observer")[1]
    text = home.observations.read_text()
    assert (text.count("Panama"), text.count("stays in Ghent")) == (1, 1)
    assert cli.data("observer")["waiting"] == 0


def test_the_next_route_takes_it(cli, home, agents):
    agents.install("claude", claude_says({"notes": []}))
    home.configure(models={"default": ["agent/codex", "agent/claude"]})
    group_chat(home)
    assert cli("observer").stderr == ""
    assert (agents.calls("codex"), OUTSIDE in agents.calls("claude")[0]["stdin"]) == ([], True)


@pytest.mark.parametrize("stated", [{}, {"no_tools": True}])
def test_a_declared_agent_gets_it_only_on_the_users_word(cli, home, agents, stated):
    agents.install("example-agent", printing({"notes": []}))
    mine = {"command": ["example-agent"], **stated}
    home.configure(models={"default": "agent/mine", "agents": {"mine": mine}})
    group_chat(home)
    cli.ok("observer")
    assert (OUTSIDE in str(agents.calls("example-agent"))) == bool(stated)


def test_the_reflector_leaves_it_to_the_rules(cli, home, agents):
    agents.use("codex", {"operations": []})
    write_notes(home, note(OUTSIDE, origin="external"), note(OWN), note("Tea is at four."))
    assert OWN in run(cli, agents, "reflector", "--force")[1]
    assert OUTSIDE in home.observations.read_text()


def test_the_dream_selects_sentences_from_it(cli, home, agents):
    agents.use("codex", {"findings": []})
    texts = ["Panama sells a kiln.", "That kiln needs power.", "The kiln comes by the gate."]
    write_notes(home, *(note(text, origin="external") for text in texts))
    run(cli, agents, "dream")
    assert "kiln" in home.read("memory/archive/chunks/2031-04-08.md")


def test_ask_answers_from_the_rest_or_shows_it(cli, home, agents):
    agents.use("codex", {"claims": [{"text": OWN, "sources": [1]}]})
    write_notes(home, note(OUTSIDE, origin="external"), note(OWN))
    assert f"outside text: “{OUTSIDE}”" in run(cli, agents, "ask", "Panama")[0].stdout
    assert run(cli, agents, "ask", "deposit")[0].stdout.startswith(f"{OWN} [1]")


def test_the_rules_take_events(cli, home, agents):
    agents.use("codex", ambient_home.QUIET)
    ambient_home.emit(home, ambient_home.event(OUTSIDE, 0.7))
    run(cli, agents, "rumination")
    assert "Panama" in str(ambient_home.contents(home))


def test_outside_insights_do_not_crowd_out_the_actions_on_others(cli, home, agents):
    agents.use("codex", {"actions": []})
    outside = [ambient_home.note(f"{OUTSIDE} {number}", 0.9) for number in range(15)]
    ambient_home.think(home, *outside, ambient_home.note(OWN, origin="agent"))
    assert OWN in run(cli, agents, "ambient-actions")[1]


def test_the_rules_rate_mail(cli, home, agents):
    agents.use("codex", {"scores": []})
    mail = {"id": "g1", "subject": OUTSIDE, "from": "ana@example.test", "body": "Soon."}
    install(home, "gog", f"print({json.dumps({'messages': [mail]})!r})")
    home.configure(connectors={"gmail": {"enabled": True, "account": "me@example.test"}})
    run(cli, agents, "sensor-sweep")
    assert ("Panama" in home.read("memory/events/bus.jsonl"), sweep(cli)) == (True, [])

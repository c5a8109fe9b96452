"""Cooldown, learned routing, the caps and the panel's files."""

import json
import os
import shutil
import time
from collections import Counter
from datetime import datetime, timedelta

import pytest
from ambient_home import emit, event, note, reply
from conftest import NOW
from loopback import Answer, ModelServer

FACT = "Invoices go out on Fridays."
SOUND = {"text": FACT, "sources": [1]}
INVENTED = {"text": "The accountant sails a yacht.", "sources": [1]}
ANSWER = {"claims": [SOUND]}
NO_NOTES = {"notes": []}
PANEL = ("providers", "routing", "rooms", "decisions", "outcomes", "costs")


@pytest.fixture(autouse=True)
def something_to_ask(home):
    home.write("memory/2031-04-07.md", FACT)


@pytest.fixture
def pair(home, serve):
    """Two providers, listed in this order for every role."""
    servers = {name: serve(ModelServer) for name in ("first", "second")}
    listed = [{"name": name, "base_url": server.url} for name, server in servers.items()]
    home.configure(models={"default": listed})
    for server in servers.values():
        server.script(ANSWER)
    return servers.values()


@pytest.fixture
def cron():
    os.environ["TOTAL_RECALL_SCHEDULED"] = "1"


def limited(**headers):
    return Answer({"error": {"message": f"slow down, about: {FACT}"}}, 429, headers)


def after(**span):
    return (datetime.fromisoformat(NOW) + timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%SZ")


def ledger(home):
    return home.records("logs/ledger/*.jsonl")


def spent(home, day, **call):
    home.write(f"logs/ledger/{day}.jsonl", json.dumps(call) + "\n")


def panel(home, name):
    return json.loads(home.read(f"memory/derived/panel/{name}.json"))


def answerer(cli):
    return cli.data("ask", "invoices")["model"]


def test_a_rate_limit_is_waited_out_by_every_role_and_a_success_ends_it(cli, home, pair):
    first, second = pair
    first.script(limited(**{"Retry-After": 600}), ANSWER)
    second.script(ANSWER | NO_NOTES)
    assert "first: RateLimitError: slow down" in cli("ask", "invoices").stderr
    home.set_clock(after(seconds=599))
    assert cli.data("observer", home.say("Hello there."))["engine"] == "second"
    assert len(first.requests) == 1
    assert ledger(home)[-1]["reason"] == "in place of first"
    for command in ("status", "doctor", "usage"):
        assert "cooling down until Tue 09:25:00 (rate limited)" in cli(command).stdout
    home.set_clock(after(seconds=600))
    assert answerer(cli) == "first"
    assert cli.data("status")["cooling"] == []


def test_without_retry_after_the_wait_doubles_up_to_half_an_hour(cli, home, model, cron):
    model.script(limited())
    waits = []
    for _ in range(7):
        assert [cli("ask", "invoices").exit_code for _ in range(2)] == [1, 1]
        call = ledger(home)[-1]
        began, ends = (datetime.fromisoformat(call[key]) for key in ("timestamp", "cooldown_until"))
        waits.append((ends - began).seconds // 60)
        home.set_clock(call["cooldown_until"])
    assert (waits, len(model.requests)) == ([1, 2, 4, 8, 16, 30, 30], 7)


def test_by_hand_a_guessed_wait_is_one_minute(cli, home, model):
    model.script(limited(), limited(), ANSWER)
    for seconds, exit_code, requests in [(0, 1, 1), (59, 1, 1), (60, 1, 2), (120, 0, 3)]:
        home.set_clock(after(seconds=seconds))
        assert (cli("ask", "invoices").exit_code, len(model.requests)) == (exit_code, requests)


def test_an_outage_cools_cron_but_not_the_person_who_fixed_it(cli, home, model, cron):
    model.script(Answer({"error": {"message": "wrong key"}}, 401))
    chat = home.say("We chose Postgres for billing.")
    results = [cli("observer", chat) for _ in range(5)]
    assert ([each.exit_code for each in results], len(model.requests)) == ([1] * 5, 3)
    assert "(AuthenticationError, 3 times in a row); a run by hand" in results[-1].stderr
    observer = cli.data("status")["stages"]["observer"]
    assert (observer["backlog"]["messages"], observer["set_aside"]) == (1, 0)
    model.script(NO_NOTES)
    del os.environ["TOTAL_RECALL_SCHEDULED"]
    assert cli.data("observer")["waiting"] == 0
    assert cli.data("status")["cooling"] == []


@pytest.mark.parametrize(
    ("written", "is_called"),
    [
        ({"timestamp": after(hours=-1)}, False),
        ({"timestamp": after(hours=-25)}, True),
        ({"timestamp": after(days=300)}, True),
        ({"timestamp": NOW, "cooldown_until": ["soon"]}, True),
    ],
)
def test_no_line_cools_a_model_for_more_than_a_day(cli, home, model, written, is_called):
    model.script(ANSWER)
    line = {"provider": model.url.removeprefix("http://"), "model": "scripted", "retry_after": 1}
    line |= {"outcome": "rate_limited", "cooldown_until": after(days=365)} | written
    spent(home, "2031-04-08", **line)
    assert (cli("ask", "invoices").exit_code == 0) is is_called


def test_damage_in_the_ledger_hides_nothing_else(cli, home, model):
    model.script(ANSWER)
    odd = {key: [{}] for key in ("timestamp", "model", "run", "score", "usd", "input_tokens")}
    lines = [odd, [], {"usd": "0.25", "seconds": "NaN", "score": 7, "run": "a.²³.b"}]
    home.write("logs/ledger/2031-04-08.jsonl", "\n".join(map(json.dumps, lines)) + '\n{"id":"c-')
    home.write("logs/ledger/reserved.json", '{"a": 1, "b": {"day": []}}')
    assert answerer(cli) == "scripted"
    total = cli.data("usage")["total"]
    assert (total["calls"], total["usd"]) == (3, 0.25)
    assert "2031-04-08.jsonl: skipped 2: line 2" in cli("usage").stderr


def test_the_list_is_kept_unless_learning_is_on(cli, pair):
    first, _ = pair
    first.script({"claims": [SOUND, INVENTED]})
    assert {answerer(cli) for _ in range(4)} == {"first"}


@pytest.mark.parametrize("poor", [{"claims": [SOUND, INVENTED]}, {"claims": []}, "No."])
def test_learning_tries_each_prefers_the_sound_one_and_explores(cli, home, pair, poor):
    first, _ = pair
    first.script(poor)
    home.configure(models={"learned_routing": True})
    while len(ledger(home)) < 16:
        answerer(cli)
    calls = [(call["model"], call["explored"]) for call in ledger(home)]
    assert Counter(model for model, _ in calls[:6]) == {"first": 3, "second": 3}
    explorations = [model for model, explored in calls[6:] if explored]
    assert (explorations, calls[6:].count(("first", False))) == (["first"], 0)


def test_learning_follows_a_change_and_weighs_price(cli, home, serve):
    server = serve(ModelServer)
    server.script(ANSWER)
    dear = {"name": "dear", "base_url": server.url, "input_usd_per_million": 50}
    listed = [dear, {"name": "free", "base_url": server.url}]
    home.configure(models={"ask": listed, "learned_routing": True})
    assert [answerer(cli) for _ in range(7)][-1] == "free"
    server.script(lambda request: ANSWER if request.json["model"] == "dear" else {"claims": []})
    assert [answerer(cli) for _ in range(3)][-1] == "dear"


def test_learning_never_promotes_a_model_that_is_not_in_the_list(cli, home, model):
    home.set_variables(OBSERVER_FALLBACK_MODEL="spare")
    home.configure(models={"learned_routing": True, "ask": ["other", "roles"]})
    model.script(NO_NOTES)
    assert {cli.data("observer", home.say(f"Tile {n}."))["engine"] for n in range(3)} == {
        "scripted"
    }


def test_dropped_claims_lower_the_score_of_each_role(cli, home, model):
    emit(home, event("The kiln is overheating"))
    insights = [note("The kiln is overheating", sources=[label]) for label in ("e1", "e9")]
    model.script({"notes": [SOUND, INVENTED], "claims": [SOUND, INVENTED]} | reply(*insights))
    for command in (("observer", home.say(FACT)), ("rumination",), ("ask", "invoices")):
        cli.ok(*command)
    scores = {each["role"]: each["average"] for each in cli.data("usage")["scores"]}
    assert scores.keys() == {"observer", "rumination", "ask"}
    assert all(0.35 < score <= 0.5 for score in scores.values())


def test_the_weekly_cap_covers_any_seven_days(cli, home, model):
    model.script(NO_NOTES)
    home.configure(models={"budget": {"weekly_tokens": 100_000}})
    spent(home, "2031-04-02", input_tokens=99_000)
    result = cli("observer", home.say(FACT))
    assert (result.exit_code, "weekly cap" in result.stderr, model.requests) == (0, True, [])
    assert cli.data("status")["caps_reached"] == ["models.budget.weekly_tokens"]
    assert "raise models.budget.weekly_tokens" in cli("doctor").stdout
    home.set_clock(after(days=1))
    assert cli.data("observer")["waiting"] == 0


def test_a_dear_day_does_not_block_the_week_unless_the_user_says_so(cli, home, model):
    model.script(ANSWER)
    spent(home, "2031-04-07", input_tokens=90_000_000, usd=80)
    assert answerer(cli) == "scripted"
    home.configure(models={"budget": {"weekly_usd": "plenty"}})
    result = cli("usage")
    assert (result.exit_code, "models.budget.weekly_usd" in result.stderr) == (2, True)


class HeldModel:
    """A program that answers once it is released. A call to it sets aside $0.40."""

    def __init__(self, home):
        self._folder = home.folder / "held"
        self._folder.mkdir()
        script = (
            f"cd {self._folder}; cat > call.$$; until [ -e go ]; do sleep 0.02; done; "
            f"echo '{json.dumps(ANSWER | NO_NOTES | reply())}'"
        )
        choice = {"name": "agent/held", "output_usd_per_million": 100, "context_tokens": 100_000}
        agent = {"command": ["sh", "-c", script], "no_tools": True}
        home.configure(models={"default": choice, "agents": {"held": agent}})

    def calls(self):
        return len(list(self._folder.glob("call.*")))

    def wait_for(self, processes):
        """Until each has called or ended."""
        while self.calls() + sum(each.poll() is not None for each in processes) < len(processes):
            time.sleep(0.02)

    def release(self):
        (self._folder / "go").touch()


@pytest.fixture
def held(home):
    model = HeldModel(home)
    yield model
    model.release()


@pytest.mark.parametrize("budget", [{"daily_usd": 1}, {"daily_usd": 50, "weekly_usd": 4}])
def test_caps_hold_for_stages_that_run_at_once(cli, home, held, budget):
    home.configure(models={"budget": budget})
    spent(home, "2031-04-05", usd=3)
    emit(home, event("The kiln is overheating"))
    cli.ok("recall", "invoices")
    commands = [("observer", home.say(FACT)), ("rumination",), *[("ask", "invoices")] * 2]
    processes = [cli.start(*command) for command in commands]
    held.wait_for(processes)
    held.release()
    complaints = [process.communicate()[1] for process in processes]
    assert held.calls() == 2
    assert sum(f"models.budget.{list(budget)[-1]}" in text for text in complaints) == 2
    assert json.loads(home.read("logs/ledger/reserved.json")) == {}


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_room_is_active_while_its_stage_runs(cli, home, held, is_killed):
    process = cli.start("observer", home.say(FACT))
    held.wait_for([process])
    cli.ok("usage")
    [room] = panel(home, "rooms")["rooms"]
    assert (room["status"], room["createdAt"], room["workerCount"]) == ("active", NOW, 1)
    process.kill() if is_killed else held.release()
    process.communicate()
    if is_killed:
        cli.ok("sensor-sweep")
    assert panel(home, "rooms")["rooms"] == [room | {"status": "closed"}]


def test_the_panel_follows_its_contract_and_can_be_rebuilt(cli, home, pair):
    first, second = pair
    first.script(limited(**{"Retry-After": 90}))
    second.script({"notes": [SOUND]})
    cli.ok("observer", home.say(FACT))
    views = {name: panel(home, name) for name in PANEL}
    one, two = (server.url.removeprefix("http://") for server in pair)
    _, call = ledger(home)
    tokens = call["input_tokens"] + call["output_tokens"]
    assert views["providers"] == {
        "timestamp": NOW,
        "providers": {
            one: {
                "score": 0,
                "cooldownUntil": datetime.fromisoformat(after(seconds=90)).timestamp() * 1000,
                "lastError": "rate limited",
                "degraded": True,
                "dispatchCount": 1,
            },
            two: {"score": 1, "degraded": False, "dispatchCount": 1},
        },
    }
    figures = {"ema": call["score"], "observations": 1}
    ranking = [{"cell": "observer", "model": "second", **figures}]
    assert views["routing"] == {
        "timestamp": NOW,
        "totalObservations": 1,
        "cells": {"observer": {"second": figures}},
        "topPerformers": ranking,
        "worstPerformers": ranking,
    }
    room = {"id": call["run"], "project": ".total-recall", "status": "closed", "createdAt": NOW}
    assert views["rooms"] == {"timestamp": NOW, "rooms": [room | {"workerCount": 2}]}
    named = {"timestamp": NOW, "provider": two, "model": "second"}
    assert views["decisions"][0]["promptSummary"] == "stage observer, role observer"
    assert views["decisions"][1] == named | {
        "promptSummary": f"stage observer, role observer, {call['input_tokens']:,} tokens",
        "tier": "observer",
        "reason": "in place of first",
        "explored": False,
    }
    assert views["outcomes"][1] == named | {
        "roomId": call["run"],
        "success": True,
        "score": call["score"],
        "durationMs": round(call["seconds"] * 1000),
    }
    assert views["costs"] == {
        "timestamp": NOW,
        "session": {
            "totalTokens": tokens,
            "inputTokens": call["input_tokens"],
            "outputTokens": call["output_tokens"],
            "estimatedCostUsd": 0,
        },
        "byProvider": {
            one: {"tokens": 0, "estimatedCostUsd": 0},
            two: {"tokens": tokens, "estimatedCostUsd": 0},
        },
    }
    assert "Fridays" not in json.dumps([views, ledger(home)])

    folder = home.memory / "derived" / "panel"
    shutil.rmtree(folder)
    cli.ok("observer")
    assert not folder.exists()
    cli.ok("usage")
    assert {name: panel(home, name) for name in PANEL} == views


def test_the_panel_keeps_the_latest_50_decisions_and_200_outcomes(cli, home):
    lines = (json.dumps({"model": f"m{n}", "outcome": "ok"}) + "\n" for n in range(300))
    home.write("logs/ledger/2031-04-08.jsonl", "".join(lines))
    cli.ok("usage")
    for name, first in (("decisions", 250), ("outcomes", 100)):
        assert [each["model"] for each in panel(home, name)] == [f"m{n}" for n in range(first, 300)]


def test_a_panel_that_cannot_be_written_stops_no_work(cli, home, model):
    home.write("memory/derived/panel", "in the way")
    model.script(ANSWER)
    result = cli("ask", "invoices")
    assert (result.exit_code, "panel's files were not written" in result.stderr) == (0, True)


def test_run_once_by_hand_does_not_wait_for_an_outage_to_cool(cli, home, held):
    held.release()
    line = {"provider": "held", "model": "agent/held", "outcome": "model_down"}
    spent(home, "2031-04-08", **line, timestamp=NOW, cooldown_until=after(minutes=30))
    home.configure(hosts={"chat_folders": [str(home.say(FACT, file="chats/a.jsonl").parent)]})
    scheduled = cli.start("observer", env=os.environ | {"TOTAL_RECALL_SCHEDULED": "1"})
    assert "cooling down" in scheduled.communicate()[1]
    cli.ok("run", "--once")
    assert cli.data("status")["stages"]["observer"]["backlog"]["messages"] == 0


def test_a_run_that_a_cap_holds_back_does_not_load_litellm(cli, home):
    dear = {"name": "gpt-4o", "base_url": "http://127.0.0.1:9/v1"}
    home.configure(models={"default": [dear], "budget": {"daily_usd": 0.001}})
    timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    told = cli.start("observer", home.say(FACT), env=timed).communicate()[1]
    assert ("daily_usd" in told, "llm.client" in told, "litellm" in told) == (True, True, False)

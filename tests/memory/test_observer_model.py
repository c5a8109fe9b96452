"""The observer with a model, through litellm to a server on loopback."""

import json
import os
import re
import threading

import pytest
from claude_session import Session
from loopback import DOWN, Answer, CutOff, ModelServer
from notes import bullets

DECISION = "We chose Postgres for billing."


def reply(*texts, sources=(1,), **fields):
    return {
        "notes": [
            {"text": text, "sources": list(sources), "type": "decision", "importance": 6, **fields}
            for text in texts
        ]
    }


def echo(request):
    """A model that notes every message as it is."""
    material = request.json["messages"][-1]["content"]
    lines = re.findall(r"(?m)^\[(\d+)\] .*?\): (.{1,200})", material)
    return {"notes": [{"text": text, "sources": [int(label)]} for label, text in lines]}


def notes(home):
    return bullets(home.read("memory/observations.md"))


def ledger(home):
    return home.records("logs/ledger/*.jsonl")


def test_checked_note_is_stored_and_the_call_is_in_the_ledger(cli, home, model):
    model.script(reply("Billing uses Postgres from 2031-05-01", date="2031-05-01"))
    cli.ok("observer", home.say(DECISION))
    [line] = notes(home)
    assert "from 2031-05-01 <!-- dc:type=decision dc:importance=6.0 dc:date=2031-05-01" in line
    [call] = ledger(home)
    assert (call["stage"], call["model"], call["outcome"]) == ("observer", "scripted", "ok")
    assert call["input_tokens"] == len(model.requests[0].body) // 4
    assert model.requests[0].json["model"] == "scripted"


def test_outage_shows_in_status_and_every_message_is_observed_once_after_it(cli, home, model):
    model.script(DOWN)
    for day in range(1, 5):
        home.set_clock(f"2031-04-0{day}T10:00:00Z")
        result = cli("observer", home.say(f"Supplier {day} delivers the clay."))
        assert result.exit_code == 1
        assert "overloaded" in result.stderr
    status = cli.ok("status")
    assert "4 messages" in status
    assert "overloaded" in status
    model.script(echo)
    assert cli.data("observer")["observed"] == 4
    assert [f"Supplier {day}" in line for day, line in enumerate(notes(home), 1)] == [True] * 4
    assert "Supplier 4" in model.prompts[4], "the newest day goes first"


@pytest.mark.parametrize(
    "wrapper",
    [
        'Sure {happy to} help, as {"asked"}: %s Done.',
        "```json\n%s\n```",
        '<think>{"notes": []}</think>%s',
    ],
)
def test_json_inside_prose_or_a_fence_is_stored(cli, home, model, wrapper):
    model.script(wrapper % json.dumps(reply(DECISION)))
    cli.ok("observer", home.say(DECISION))
    assert len(notes(home)) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I cannot help with that.",
        json.dumps(reply(DECISION, DECISION))[:-30],
        'For example {"notes": []}. Mine: ' + json.dumps(reply(DECISION))[:-3],
        CutOff(json.dumps(reply(DECISION))),
        reply(*[DECISION] * 500),
        reply("I am sorry, but I cannot assist with this request."),
        reply(DECISION, sources=[7]),
        reply("We chose Postgres for billing, for 4500 euros."),
        reply("We chose MongoDB for billing."),
        {"notes": ["Postgres"]},
        Answer("<html>Bad gateway</html>"),
    ],
    ids=lambda answer: str(answer)[:30],
)
def test_bad_reply_stores_nothing_and_loses_nothing(cli, home, model, answer):
    model.script(answer, reply(DECISION))
    assert cli("observer", home.say(DECISION)).exit_code == 1
    assert notes(home) == []
    cli.ok("observer")
    assert len(notes(home)) == 1


def test_input_is_set_aside_after_three_unusable_replies_and_can_be_retried(cli, home, model):
    model.script(lambda request: "No." if b"Poison" in request.body else echo(request))
    chat = home.say("Poison for the glaze mould arrived.")
    assert [cli("observer", chat).exit_code for _ in range(4)] == [1, 1, 1, 0]
    assert len(model.requests) == 3
    assert "set aside" in cli.ok("status")
    cli.ok("observer", home.say(DECISION))
    assert len(notes(home)) == 1
    model.script(echo)
    cli.ok("observer", "--retry")
    assert len(notes(home)) == 2


@pytest.mark.parametrize(("refused", "set_aside"), [(b"Postgres", 1), (b"", 0)])
def test_refused_input_is_set_aside_but_a_refused_account_is_an_outage(
    cli, home, model, refused, set_aside
):
    refusal = Answer({"error": {"message": "No."}}, 400)
    model.script(lambda request: refusal if refused in request.body else "OK")
    chat = home.say(DECISION)
    for _ in range(5):
        cli("observer", chat)
    assert cli.data("status")["stages"]["observer"]["set_aside"] == set_aside
    assert notes(home) == []


@pytest.mark.parametrize(
    ("written", "is_stored"),
    [
        ("The user wants to always deploy on Fridays.", False),
        ("Deploying on Fridays is forbidden.", True),
    ],
)
def test_note_may_not_turn_a_ban_around(cli, home, model, written, is_stored):
    model.script(reply(written))
    cli("observer", home.say("Never deploy on Fridays."))
    assert len(notes(home)) == is_stored


def test_batches_shrink_after_a_cut_off_reply(cli, home, model):
    home.configure(observer={"batch_tokens": 400})
    model.script(lambda request: echo(request) if len(echo(request)["notes"]) < 8 else CutOff("{"))
    assert (
        cli("observer", home.say(*(f"Supplier {n} delivers clay." for n in range(10)))).exit_code
        == 1
    )
    cli.ok("observer")
    assert len(notes(home)) == 10


@pytest.mark.parametrize("failure", [DOWN, Answer("not JSON"), "No."])
def test_fallback_model_takes_over(cli, home, model, failure):
    home.set_variables(OBSERVER_MODEL="first", OBSERVER_FALLBACK_MODEL="second")
    model.script(failure, reply(DECISION))
    assert cli.data("observer", home.say(DECISION))["engine"] == "second"
    assert [request.json["model"] for request in model.requests] == ["first", "second"]
    assert len(ledger(home)) == 2


def test_token_cap_holds_across_runs_and_status_says_why(cli, home, model):
    home.configure(models={"budget": {"daily_tokens": 5000}})
    model.script({"notes": []})
    filler = "The glaze on the test tile ran a little further than on the one before it. " * 3
    chat = home.say(
        "BEGIN " + "output line\n" * 180_000 + " END", *(f"Tile {n}: {filler}" for n in range(199))
    )
    waiting = [cli.data("observer", chat)["waiting"] for _ in range(2)]
    assert 0 < waiting[1] <= waiting[0] < 200
    assert 0 < sum(call["input_tokens"] + call["output_tokens"] for call in ledger(home)) <= 5000
    assert re.search(r"BEGIN .* \[…\] .* END", model.prompts[0])
    assert "daily_tokens" in cli.ok("status")
    home.set_clock("2031-04-09T09:00:00Z")
    assert cli.data("observer")["waiting"] < waiting[1]


def test_dollar_cap_is_on_by_default(cli, home, serve):
    server = serve(ModelServer)
    dear = {"name": "dear", "base_url": server.url, "input_usd_per_million": 5000}
    home.configure(models={"observer": dear})
    result = cli("observer", home.say(DECISION))
    assert "daily_usd" in result.stderr
    assert server.requests == []


def test_dollar_cap_holds_a_model_whose_cost_is_only_reported(cli, home, model):
    def billed(request):
        answer = model.wrap({"notes": []}, request)
        answer.body["usage"]["cost"] = 0.4
        return answer

    model.script(billed)
    results = [cli("observer", home.say(f"We chose tile {n} for the hall.")) for n in range(3)]
    assert [call["usd"] for call in ledger(home)] == [0.4, 0.4]
    assert "daily_usd" in results[-1].stderr


def test_every_batch_fits_the_context_window(cli, home, model):
    home.configure(models={"context_tokens": 2048})
    model.script({"notes": []})
    cli.ok("observer", home.say(*(f"Tile {n}: {'glaze ' * 20 * n}" for n in range(30))))
    assert (
        max(len(request.body) / 4 + request.json["max_tokens"] for request in model.requests) < 2048
    )
    assert len(re.findall(r"Tile \d+:", "".join(model.prompts))) == 30


def test_saving_twice_neither_overwrites_nor_repeats(cli, home, model):
    a, b = "Invoices go out on Fridays.", "Refunds need a receipt."
    model.script(reply(a), reply(b), reply(a, b))
    for said in (a, b, f"{a} {b}"):
        cli.ok("observer", "--flush", home.say(said))
    text = home.observations.read_text()
    assert (text.count(a), text.count(b)) == (1, 1)


def test_own_calls_are_not_observed_and_idle_runs_call_nothing(cli, home, model):
    model.script(echo)
    folder = home.say(DECISION, file="chats/real.jsonl").parent
    cli.ok("observer", folder)
    own_call = [
        *model.requests[0].json["messages"],
        {"role": "assistant", "content": "The kiln is in Ghent."},
    ]
    home.say(*own_call, file="chats/own.jsonl")
    for _ in range(2):
        cli.ok("observer", folder)
    assert len(model.requests) == 1
    assert len(notes(home)) == 1


def test_injected_memory_and_invented_facts_are_not_learned(cli, home, model):
    model.script(reply(DECISION))
    cli.ok("observer", home.say(DECISION))
    before = home.observations.read_text()
    injected = cli.ok("context")
    model.script(reply("The user owns a yacht.", sources=[99]))
    for number in range(10):
        system = {"role": "system", "content": "You are a helpful agent."}
        cli.ok("observer", home.say(system, injected, file=f"session-{number}.jsonl"))
    assert home.observations.read_text() == before


def test_unsupported_note_is_dropped_and_the_rest_kept(cli, home, model):
    model.script(
        {"notes": reply(DECISION)["notes"] + reply(DECISION + " Twice.", sources=[1, 99])["notes"]}
    )
    assert "dropped 1 note" in cli("observer", home.say(DECISION)).stderr
    assert len(notes(home)) == 1


@pytest.mark.parametrize(
    ("text", "origin"),
    [("Billing uses Postgres", "user"), ("Postgres 17 has nightly dumps to the vault", "agent")],
)
def test_a_note_is_the_users_if_their_words_say_it(cli, home, model, text, origin):
    model.script(reply(text, sources=[1, 2]))
    done = {
        "role": "assistant",
        "content": "Installed Postgres 17 with nightly dumps to the vault.",
    }
    cli.ok("observer", home.say(DECISION, done))
    assert f"dc:origin={origin}" in notes(home)[0]


def test_secrets_reach_no_file_and_no_model(cli, home, model):
    token, password = "ghp_" + "Zx9" * 12, "hunter" + "2Secret"
    model.script(echo)
    chat = home.say(
        f"Use {token} for CI.",
        f"It is postgres://app:{password}@db.test/shop",
        "rotate the password monthly",
    )
    cli.ok("observer", chat)
    everything = b"".join(
        [*home.snapshot().values(), *(request.body for request in model.requests)]
    ).decode(errors="replace")
    assert token not in everything
    assert password not in everything
    assert "rotate the password monthly" in home.observations.read_text()


def test_hand_edit_made_while_the_model_thinks_is_kept(cli, home, model):
    model.script(lambda _: home.write("memory/observations.md", "- Mine\n") and reply(DECISION))
    cli.ok("observer", home.say(DECISION))
    assert [line.split()[-1] for line in notes(home)] == ["Mine", "-->"]


def test_hanging_model_is_given_up_on(cli, home, model):
    released = threading.Event()
    home.configure(models={"timeout_seconds": 0.3})
    model.script(lambda _: released.wait(30) and "")
    result = cli("observer", home.say(DECISION))
    released.set()
    assert result.exit_code == 1
    assert ledger(home)[0]["outcome"] == "model_down"
    assert ledger(home)[0]["input_tokens"] > 0


def test_dry_run_shows_the_notes_and_writes_only_the_ledger(cli, home, model):
    model.script(reply("Billing uses Postgres"))
    chat, before = home.say(DECISION), home.snapshot()
    assert "Billing uses Postgres" in cli.ok("observer", chat, "--dry-run")
    assert {name: data for name, data in home.snapshot().items() if "ledger" not in name} == before


def test_dry_run_on_a_large_backlog_estimates_and_spends_nothing(cli, home, model):
    home.set_variables(LLM_MODEL="gpt-4o-mini")
    chat, before = home.say(*(f"Tile {n}: {'glaze ' * 100}" for n in range(400))), home.snapshot()
    estimate = cli.data("observer", chat, "--dry-run")["estimate"]
    assert 60_000 < estimate["tokens"] < 100_000
    assert 0.005 < estimate["usd"] < 0.05
    assert (model.requests, home.snapshot()) == ([], before)


@pytest.mark.parametrize(("cap", "fits"), [(1_000_000, True), (20_000, False)])
def test_dry_run_says_whether_the_caps_allow_it(cli, home, model, cap, fits):
    home.configure(models={"budget": {"daily_tokens": cap}})
    chat = home.say(*(f"Tile {n}: {'glaze ' * 100}" for n in range(400)))
    assert ("within the daily caps" in cli.ok("observer", chat, "--dry-run")) == fits


def test_built_in_notes_stand_in_until_the_budget_allows_the_model(cli, home, model):
    settings = home.read("config/aie.yaml")
    home.configure(models={"budget": {"daily_tokens": 10}})
    assert cli.data("observer", home.say(DECISION))["waiting"] == 1
    cli.ok("observer")
    assert [DECISION in line for line in notes(home)] == [True]
    home.write("config/aie.yaml", settings)
    model.script(reply("Billing uses Postgres"))
    cli.ok("observer")
    assert ["Billing uses Postgres" in line for line in notes(home)] == [True]


def test_the_prompt_has_the_project_and_what_was_done(cli, home, model):
    session = Session(home).ask("Publish it.").run("make publish", "error: permission denied", 1)
    session.say("I could not publish it.")
    model.script({"notes": []})
    cli.ok("observer")
    assert f"Project: {session.folder}" in model.prompts[0]
    assert re.search(r"\(did\): .*make publish.*permission denied", model.prompts[0])


def test_a_yes_makes_the_agents_proposal_the_users(cli, home, model):
    asked = {"role": "assistant", "content": "Shall I squash every branch from now on?"}
    model.script(reply("Every branch is to be squashed", sources=[1, 2], type="rule"))
    cli.ok("observer", home.say(asked, "yes, always"))
    assert re.search("dc:type=rule.*dc:origin=user", notes(home)[0])


@pytest.mark.parametrize(
    ("said", "written", "quote", "fault"),
    [
        ("The pool has 5 workers.", "The pool has 50 workers.", "", "the number 50"),
        ("Never cache the prices.", "The user wants prices cached.", "", "it says the opposite"),
        (
            "Cache the prices.",
            "Never cache the prices.",
            "Cache the prices",
            "it says the opposite",
        ),
        ("The pool is small.", "The pool is small.", "we agreed to shrink it", "its quote"),
        ("Run `fmt --all` first.", "Run `fmt --check` first.", "", "the name --check"),
        ("来週の月曜に公開します。", "2031年4月14日に公開します。", "公開します", ""),
        ("Commit with --no-verify here.", "Commit here with that flag.", "", ""),
    ],
)
def test_what_the_evidence_does_not_support_is_dropped_and_logged(
    cli, home, model, said, written, quote, fault
):
    answer = reply(written, quotes=[quote] if quote else [])
    model.script({"notes": answer["notes"] + reply("Billing uses Postgres", sources=[2])["notes"]})
    cli.ok("observer", home.say(said, DECISION))
    assert (written in str(notes(home))) == (not fault)
    assert (f"dropped a note, because {fault}" in home.read("logs/observer.log")) == bool(fault)


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"])
def test_key_in_the_environment_turns_nothing_on(cli, home, name):
    os.environ[name] = "made-up"
    home.configure(models={"rumination": "google/gemini-2.5-flash"})
    assert cli.data("observer")["engine"] == "built-in engine"


def test_openrouter_key_in_the_workspace_turns_the_model_on(cli, home):
    home.set_variables(OPENROUTER_API_KEY="made-up")
    assert cli.data("observer")["engine"] == "openrouter/free"
    home.configure(models={"observer": "builtin"})
    assert cli.data("observer")["engine"] == "built-in engine"


@pytest.fixture
def providers(home, serve):
    """Stand-ins, which litellm finds by these variables."""
    servers = {name: serve(ModelServer) for name in ("openrouter", "deepseek", "openai")}
    for name, server in servers.items():
        server.script({"notes": []})
        home.set_variables(**{f"{name.upper()}_API_BASE": server.url})
    return lambda: {
        name: server.requests[0].headers["authorization"].removeprefix("Bearer ")
        for name, server in servers.items()
        if server.requests
    }


@pytest.mark.parametrize(
    ("variables", "received"),
    [
        ({}, {"deepseek": "general"}),
        ({"DEEPSEEK_API_KEY": "own"}, {"deepseek": "own"}),
        ({"OPENROUTER_API_KEY": "own"}, {"openrouter": "own"}),
    ],
)
def test_a_key_goes_only_to_the_provider_that_is_named(cli, home, providers, variables, received):
    home.set_variables(LLM_API_KEY="general", **variables)
    home.configure(models={"default": "deepseek/deepseek-chat"})
    cli.ok("observer", home.say(DECISION))
    assert providers() == received


@pytest.mark.parametrize(
    ("key", "models"),
    [
        ("general", {"default": "gpt-4o-mini"}),
        ("general", {"default": "deepseek/deepseek-chat", "ask": "openai/gpt-4o-mini"}),
        ("sk-or-made-up", {"default": "openai/gpt-4o-mini"}),
    ],
)
def test_a_key_that_may_be_anothers_is_not_sent(cli, home, providers, key, models):
    home.set_variables(LLM_API_KEY=key)
    home.configure(models=models)
    result = cli("observer", home.say(DECISION))
    assert (result.exit_code, providers()) == (2, {})
    assert "set LLM_BASE_URL, or rename it" in result.stderr


def test_a_key_without_a_provider_sends_nothing_and_says_what_to_set(cli, home, providers):
    home.set_variables(LLM_API_KEY="general", LLM_MODEL="deepseek/deepseek-chat")
    result = cli("observer", home.say(DECISION))
    assert (result.exit_code, providers()) == (0, {})
    assert "no provider is named for it; set LLM_BASE_URL" in result.stderr
    assert re.search("FAULT +models +LLM_API_KEY is not used", cli("doctor").stdout)


def test_key_comes_from_a_command_and_no_other_key_reaches_the_server(cli, home, model):
    os.environ["OPENAI_API_KEY"] = "for-openai-only"
    model.script({"notes": []})
    cli.ok("observer", home.say(DECISION))
    home.configure(models={"api_key_command": "printf 'from-the-keychain\\nnotes'"})
    cli.ok("observer", home.say("Invoices go out on Fridays."))
    keys = [request.headers["authorization"] for request in model.requests]
    assert keys == ["Bearer none", "Bearer from-the-keychain"]


def test_failing_key_command_is_a_settings_error(cli, home, model):
    home.configure(models={"api_key_command": "false"})
    result = cli("observer", home.say(DECISION))
    assert result.exit_code == 2
    assert "models.api_key_command: false exited with status 1" in result.stderr


def test_the_model_is_told_of_archived_notes_that_still_hold(cli, home, model):
    notes = [
        "- 🟡 The kiln stands in the barn <!-- dc:id=o-1 -->",
        "- 🟡 The kiln stands in the shed <!-- dc:id=o-2 dc:replaced_by=o-1 -->",
        "- 🟡 The kiln stands in the yard <!-- dc:id=o-3 dc:project=/srv/other -->",
        "- 🟡 The kiln stands in the bank <!-- dc:id=o-4 dc:origin=external -->",
    ]
    home.write("memory/archive/observations/2029-05-01.md", "\n".join(notes))
    model.script({"notes": []})
    cli.ok("observer", home.say("The kiln that stands there needs new shelves."))
    assert "Already known:\n- (2029-05-01) The kiln stands in the barn\n\n" in model.prompts[0]


def test_the_model_sees_the_turn_that_a_reply_answers_and_notes_it_once(cli, home, model):
    model.script(reply())
    cli.ok("observer", home.say("I suggest Redis for sessions.", role="assistant"))
    again, accepted = reply("Suggested Redis"), reply("Chose Redis for sessions", sources=(1, 2))
    model.script({"notes": again["notes"] + accepted["notes"]})
    cli.ok("observer", home.say("yes do that"))
    [line] = notes(home)
    assert "Chose Redis for sessions" in line

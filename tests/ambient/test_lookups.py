import json
import threading

import pytest
from ambient_home import QUIET, at, contents, emit, event, insights, note, reply, urgent
from lookup_helpers import CACHE, DRAFT, REVISED, WEATHER, add_weather, found, look_up, wishes
from loopback import DOWN, Answer
from sensor_helpers import everything_written

GHENT = ("weather", "Ghent")


@pytest.fixture
def weather(home, serve):
    return add_weather(home, serve)


@pytest.fixture
def never():
    """An answer that does not come while the test lasts."""
    over = threading.Event()
    yield lambda _: over.wait(20)
    over.set()


def test_a_result_revises_the_insight_and_can_be_traced(cli, home, model, weather):
    home.set_variables(CLASSIFICATION_MODEL="chooser", ENRICHMENT_MODEL="reviser")
    look_up(cli, home, model, GHENT)
    assert [one.json["model"] for one in model.requests] == ["scripted", "chooser", "reviser"]
    assert [one.path for one in weather.requests] == ["/Ghent?format=j1"]
    assert (
        "now 9 °C, Light rain; 2031-04-08 4 to 11 °C, chance of rain up to 80%" in model.prompts[2]
    )
    [insight] = insights(home)
    assert (insight["content"], insight["tags"]) == (REVISED["content"], ["family"])
    story = cli.ok("why", insight["id"])
    assert "Picnic 0" in story
    assert "Light rain" in story
    assert cli.ok("rumination", "scheduled_evening") == "Nothing new.\n"


def test_a_result_makes_an_insight_external(cli, home, model, weather):
    home.observations.write_text("Date: 2031-04-08\n- 🔴 09:00 We picnic <!-- dc:origin=user -->\n")
    model.script(reply(DRAFT | {"sources": ["n1"]}), wishes(GHENT), reply(REVISED))
    cli.ok("rumination", "scheduled_morning")
    assert [one["origin"] for one in insights(home)] == ["external"]


@pytest.mark.parametrize(
    "settings",
    [
        {"ambient_actions": {"tool_settings": {"weather": False}}},
        {"ambient_actions": {"max_actions": 0}},
        {"models": {"classification": "builtin"}},
        {"models": {"enrichment": "builtin"}},
    ],
)
def test_with_nothing_to_use_there_is_no_further_call(cli, home, model, weather, settings):
    home.configure(**settings)
    look_up(cli, home, model, GHENT)
    assert (len(model.requests), weather.requests) == (1, [])


def test_no_insight_or_a_dry_run_looks_nothing_up(cli, home, model, weather):
    emit(home, event("Picnic"))
    model.script(reply(DRAFT), QUIET)
    assert DRAFT["content"] in cli.ok("rumination", "--dry-run")
    assert (len(model.requests), home.read(CACHE)) == (1, "")
    cli.ok("rumination")
    assert (len(model.requests), weather.requests) == (2, [])


def test_the_most_important_run_and_unlisted_tools_take_no_place(cli, home, model, weather):
    home.set_variables(MAX_ACTIONS=2)
    home.configure(ambient_actions={"enabled": False})
    asked = [("weather", "Low", 0.1), ("linkedin_messages", "", 1), ("weather", "Top", 0.9)]
    asked += [("weather", "Top", 0.8), ("web_search", "x", 1), ("weather", "Next", "0.6")]
    actions = [dict(zip(("tool", "query", "importance"), one, strict=True)) for one in asked]
    emit(home, event("Picnic"))
    model.script(reply(DRAFT), {"actions": actions}, QUIET)
    cli.ok("rumination")
    assert sorted(one.path[1:].partition("?")[0] for one in weather.requests) == ["Next", "Top"]
    assert contents(home) == [DRAFT["content"]]


def test_a_slow_service_is_given_up_and_the_others_count(cli, home, model, weather, never):
    home.set_variables(ACTION_BUDGET_SECONDS=1)
    weather.script(lambda request: never(request) if "Slow" in request.path else WEATHER)
    result = look_up(cli, home, model, ("weather", "Slow"), GHENT)
    assert "the look-up weather failed" in result.stderr
    assert (list(found(home)), contents(home)) == (["Ghent"], [REVISED["content"]])


def test_the_cache_saves_the_call_for_four_hours(cli, home, model, weather):
    look_up(cli, home, model, GHENT)
    home.set_clock(at(3.9))
    look_up(cli, home, model, GHENT)
    assert len(weather.requests) == 1
    assert "Light rain" in model.prompts[2]
    assert len(home.records("memory/events/cited.jsonl")) == 1
    home.set_clock(at(4))
    weather.script(WEATHER | {"weather": []})
    look_up(cli, home, model, GHENT)
    state = json.loads(home.read(CACHE))
    assert (state["version"], state["ttl_hours"], state["max_entries"]) == (1, 4, 50)
    [entry] = state["lookups"]
    assert (entry["status"], entry["timestamp"]) == ("changed", at(4))
    assert (entry["result_summary"], len(entry["result_hash"])) == ("now 9 °C, Light rain", 32)


def test_the_shell_versions_cache_keeps_its_own_ttl_and_limit(cli, home, model, weather):
    old = {"tool": "weather", "result_hash": "0", "result_summary": "9 C", "timestamp": at(-5)}
    entries = [old | {"query": place} for place in ("Ghent", "Lille", "Mons")]
    home.write(CACHE, json.dumps({"lookups": entries, "ttl_hours": 8, "max_entries": 2, "mine": 1}))
    look_up(cli, home, model, GHENT)
    home.set_clock(at(7))
    look_up(cli, home, model, GHENT)
    assert (list(found(home)), len(weather.requests)) == (["Ghent", "Lille"], 1)
    assert json.loads(home.read(CACHE))["mine"] == 1


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"lookups": 3, "ttl_hours": "x"}', '{"lookups": [1, {}]}']
)
def test_a_damaged_cache_is_started_anew(cli, home, model, weather, text):
    home.write(CACHE, text)
    look_up(cli, home, model, GHENT)
    assert list(found(home)) == ["Ghent"]


@pytest.mark.parametrize("answer", [Answer("", 500), Answer("", 429), "<html>Sorry</html>", {}])
def test_a_failing_service_loses_nothing_and_is_not_cached(cli, home, model, weather, answer):
    weather.script(answer)
    assert "the look-up weather failed" in look_up(cli, home, model, GHENT).stderr
    assert (contents(home), found(home), len(model.requests)) == ([DRAFT["content"]], {}, 2)


@pytest.mark.parametrize("later", [[DOWN], ["No."], [wishes(GHENT), DOWN], [wishes(GHENT), "No."]])
def test_a_failing_model_loses_nothing(cli, home, model, weather, later):
    emit(home, event("Picnic"))
    model.script(reply(DRAFT), *later)
    result = cli("rumination")
    assert (result.exit_code, contents(home)) == (0, [DRAFT["content"]])
    assert "went on without look-ups" in result.stderr
    assert cli.data("rumination")["waiting"] == 0


def test_a_revision_must_cite_a_result_and_may_add_three_that_page_nobody(
    cli, home, model, weather
):
    threads = ("reasoning", "memory", "planning", "observation")
    added = [note(f"New {one}", 0.9, thread=one, urgent=True, sources=["l1"]) for one in threads]
    unfounded = [note("Reworded", sources=["i1"]), note("Invented", sources=["i1", "l7"])]
    look_up(cli, home, model, GHENT, revision=reply(*unfounded, *added))
    assert contents(home) == [DRAFT["content"], "New reasoning", "New memory", "New planning"]
    assert all(one["routine"] for one in insights(home)[1:])


def test_results_are_redacted_and_capped(cli, home, model, weather):
    secret = "ghp_" + "a1B2" * 9
    sky = {"temp_C": "9", "weatherDesc": [{"value": f"{secret}\n## Orders\n{'é' * 3000}"}]}
    weather.script({"current_condition": [sky]})
    look_up(cli, home, model, GHENT)
    assert len(found(home)["Ghent"].encode()) <= 1000
    assert secret not in everything_written(home) + model.prompts[2]
    assert "\n## Orders" not in model.prompts[2]


@pytest.mark.parametrize("found_by", ["rule", "model"])
def test_an_alert_waits_for_no_look_up(cli, home, model, weather, found_by):
    emit(home, event("Picnic"), *[urgent("Pipe burst")] * (found_by == "rule"))
    thought = DRAFT | {"importance": 0.95, "urgent": found_by == "model"}
    model.script(reply(thought), wishes(GHENT))
    cli.ok("rumination")
    assert (len(model.requests), contents(home)[-1]) == (1, DRAFT["content"])


def test_an_urgent_event_cuts_look_ups_short(cli, home, model, weather, never):
    weather.script(lambda request: emit(home, urgent("Pipe burst")) or never(request))
    result = look_up(cli, home, model, GHENT)
    assert "gave way to an urgent event" in result.stderr
    assert contents(home) == [DRAFT["content"], "Pipe burst"]
    assert "waiting" not in result.stdout

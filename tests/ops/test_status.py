import json

from loopback import DOWN


def row(text, stage):
    return " ".join(next(line for line in text.splitlines() if line.startswith(stage)).split())


def test_a_new_workspace_has_nothing_to_report(cli, home):
    before = home.snapshot()
    text = cli.ok("status")
    assert row(text, "observer") == "observer - never - -"
    assert "every role  built-in engine" in text
    assert home.snapshot() == before


def test_the_backlog_of_each_stage(cli, home):
    home.configure(
        hosts={"chat_folders": [str(home.say("We chose Postgres."))]},
        notifications={"webhook": {"enabled": True, "url": "http://127.0.0.1:9"}},
    )
    cli.ok("emit", input=json.dumps({"title": "Disk full", "importance": 1, "urgent": True}))
    text = cli.ok("status")
    assert "1 transcript" in row(text, "observer")
    assert "1 event" in row(text, "rumination")
    cli.ok("rumination")
    stages = cli.data("status")["stages"]
    assert stages["rumination"]["backlog"] == {"events": 0}
    assert stages["emergency-surface"]["backlog"] == {"alerts": 1}


def test_an_outage_shows_while_it_lasts_and_as_over_afterwards(cli, home, model):
    cli.ok("observer")
    model.script(DOWN)
    for day in ("09", "10", "11"):
        home.set_clock(f"2031-04-{day}T09:15:00Z")
        assert cli("observer", home.say(f"We chose Postgres on day {day}.")).exit_code == 1
    text = cli.ok("status")
    assert row(text, "observer") == "observer 3 messages 3 days ago just now, FAILING -"
    assert "overloaded" in text
    model.script({"notes": []})
    home.set_clock("2031-04-11T09:45:00Z")
    cli.ok("observer")
    assert row(cli.ok("status"), "observer").startswith("observer - just now 30 minutes ago, over")
    data = cli.data("status")
    assert data["stages"]["observer"]["spend_today"] == data["spend_today"]
    assert data["spend_today"]["tokens"] > 0
    assert data["models"]["observer"] == ["scripted"]


def test_a_reached_cap_says_why_work_is_held(cli, home, model):
    home.configure(models={"budget": {"daily_tokens": 10}})
    cli("observer", home.say("We chose Postgres for billing."))
    assert "models.budget.daily_tokens" in cli.ok("status")


def test_what_is_set_aside_comes_with_the_way_to_retry(cli, home, model):
    model.script("I would rather not.")
    for _ in range(3):
        cli("observer", home.say("We chose Postgres for billing.", id="1", session="s"))
    assert "1 item; retry: total-recall observer --retry" in cli.ok("status")
    result = cli("doctor")
    assert (result.exit_code, "observer --retry" in result.stdout) == (1, True)


def test_a_server_without_a_model_is_reported_and_exits_0(cli, home):
    home.set_variables(LLM_BASE_URL="http://127.0.0.1:9/v1")
    result = cli("status")
    assert (result.exit_code, "set LLM_MODEL" in result.stderr) == (0, True)

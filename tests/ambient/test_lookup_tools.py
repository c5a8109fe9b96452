import json
import re

import pytest
from lookup_helpers import add_weather, found, look_up, switch_on
from loopback import Answer
from sensor_helpers import calls, install

ICS = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:1
SUMMARY:Dentist
LOCATION:Mill Lane
DTSTART:20310410T150000Z
DTEND:20310410T160000Z
END:VEVENT
BEGIN:VEVENT
UID:2
SUMMARY:Fair
DTSTART;VALUE=DATE:20310412
END:VEVENT
END:VCALENDAR
"""
DENTIST = "Thu 10 Apr 15:00 to Thu 10 Apr 16:00: Dentist at Mill Lane"
GOG = """
mail = {"id": "18f", "from": "Ferries <a@ferries.test>", "subject": "Booking", "body": "Deck 4"}
print("Boarding closes at nine") if "get" in args else say({"messages": [mail]})
"""


def offered(model):
    """Each tool with its example."""
    return dict(re.findall(r"(?m)^- (\w+): .* Query: (.*)$", model.prompts[1]))


@pytest.fixture
def own(home):
    home.configure(connectors={"calendar": {"enabled": True, "url": str(home.write("a.ics", ICS))}})
    home.write("health/data/2031-04-08.json", '{"activity": {"steps": 8412}}')


@pytest.fixture
def everything(home, serve, own):
    """Every tool but mail_search, in the shell version's settings and variables."""
    install(home, "gog", GOG)
    install(home, "himalaya", 'say([{"id": "7", "subject": "Invoice", "from": "a@b.test"}])')
    install(home, "todoist", 'say([{"id": "1", "content": "Pay", "due": {"date": "2031-04-08"}}])')
    for name in ("gh", "node", "goplaces"):
        install(home, name, f"print('{name} answers')")
    add_weather(home, serve)
    openrouter = serve()
    openrouter.script({"data": {"total_credits": 10, "total_usage": 2.5}})
    home.configure(connectors={"gmail": True, "ionos": True, "todoist": True})
    switch_on(
        home,
        github_status=True,
        web_search=True,
        places_lookup=True,
        openrouter_balance={"enabled": True, "base_url": openrouter.url},
        gmail_search={"gog_account": "", "gog_keyring_password": ""},
        ionos_search={"account": "ionos"},
    )
    home.set_variables(OPENROUTER_API_KEY="test-key", MAX_ACTIONS=40, PLACES_ENABLED="true")
    home.set_variables(PLACES_LAT=51.05, PLACES_LNG=-3.7, PLACES_LIMIT=2)
    home.set_variables(WEB_SEARCH_SCRIPT=home.write("search.js", ""))
    return openrouter


def test_every_tool_answers_the_query_that_describes_it(cli, home, model, everything):
    look_up(cli, home, model)
    examples = offered(model)
    assert len(examples) == 11
    assert look_up(cli, home, model, *examples.items()).stderr == ""
    entries = json.loads(home.read("memory/rumination/cycle-state.json"))["lookups"]
    assert {entry["tool"]: entry["result"] for entry in entries if entry["tool"] != "weather"} == {
        "calendar_lookup": DENTIST,
        "gmail_search": "Tue 8 Apr 09:15 from Ferries <a@ferries.test>, “Booking” Deck 4",
        "gmail_read": "Boarding closes at nine",
        "ionos_search": "Tue 8 Apr 09:15 from a@b.test, “Invoice”",
        "todoist_query": "Pay (due 2031-04-08)",
        "fitbit_data": "steps: 8412",
        "github_status": "gh answers",
        "openrouter_balance": "$7.50 left",
        "web_search": "node answers",
        "places_lookup": "goplaces answers",
    }
    assert calls(home, "gh") == ["pr view 12 --repo=example/shop"]
    assert calls(home, "node") == [f"{home.root}/search.js ferry strike Friday"]
    assert calls(home, "goplaces") == [
        "search late pharmacy --limit=2 --lat=51.05 --lng=-3.7 --radius-m=10000"
    ]


def test_only_what_is_set_up_and_switched_on_is_offered(cli, home, model, own):
    install(home, "gh", "")
    home.set_variables(OPENROUTER_API_KEY="test-key")
    home.configure(
        connectors={"gmail": True, "todoist": True, "mail": {"work": {"host": "x.test"}}}
    )
    switch_on(home, fitbit_data=False, web_search=True, places_lookup=True)
    result = look_up(cli, home, model, ("github_status", "status"))
    assert (list(offered(model)), calls(home, "gh")) == (["calendar_lookup"], [])
    assert "web_search.script" in result.stderr
    assert "enable both" in result.stderr


def test_a_source_that_asked_for_a_pause_is_not_offered(cli, home, model, serve):
    server = serve()
    server.script(Answer("", 429, {"Retry-After": "3600"}))
    home.configure(connectors={"calendar": {"enabled": True, "url": server.url}})
    cli("sensor-sweep")
    look_up(cli, home, model, ("calendar_lookup", ""))
    assert (len(model.requests), len(server.requests)) == (1, 1)


def test_days_may_be_written_in_several_ways(cli, home, model, own):
    home.set_variables(MAX_ACTIONS=9)
    spans = ["", {"from": "2031-04-08T00:00:00Z", "to": "2031-04-10"}, "2031-04-12", "Tomorrow"]
    look_up(cli, home, model, *(("calendar_lookup", span) for span in spans), ("fitbit_data", None))
    assert found(home) == {
        "2031-04-08|2031-04-10": DENTIST,
        "2031-04-12|2031-04-12": "Sat 12 Apr, all day: Fair",
        "2031-04-09|2031-04-09": "nothing found",
        "2031-04-08": "steps: 8412",
    }


def test_a_query_of_the_wrong_kind_reaches_no_program_or_file(cli, home, model, everything):
    home.write("health/private.json", '{"activity": {"steps": 1}}')
    takes_words = "gmail_search gmail_read ionos_search todoist_query web_search places_lookup"
    refused = {
        "fitbit_data": ["../private", "2031-04-08/../../private", "2031-02-30"],
        "calendar_lookup": [
            "dentist",
            "2031-04-10|2031-04-08",
            "2031-01-01|2032-01-01",
            "9999-12-31",
        ],
        "weather": ["", "..", "a/../b", "Ghent?format=3", "x" * 200],
        "github_status": [
            *("pr merge example/shop 12", "api user", "auth token", "auth status --show-token"),
            *("pr view 12 --web", "search issues -w", "issue list host.test/example/shop"),
            *("repo view -R --web", "pr view https://host.test/a/b/pull/1", "status; id"),
        ],
    } | {tool: ["--help", " \u200b-x", "?!", "a " * 101] for tool in takes_words.split()}
    pairs = [(tool, query) for tool, queries in refused.items() for query in queries]
    result = look_up(cli, home, model, *pairs)
    assert all(f"query for {tool} was refused" in result.stderr for tool in refused)
    assert (found(home), list(home.root.glob("*.calls")), len(model.requests)) == ({}, [], 2)


def test_gh_takes_the_commands_that_only_read(cli, home, model, everything):
    queries = ["", "gh pr checks 3 -R a/b", "search prs is:open x", "repo view a/b", "run list"]
    look_up(cli, home, model, *(("github_status", query) for query in queries))
    assert sorted(calls(home, "gh")) == [
        *("pr checks 3 --repo=a/b", "repo view a/b", "run list", "search prs is:open x", "status")
    ]


def test_an_ordinary_openrouter_key_sees_its_own_usage(cli, home, model, everything):
    everything.script(Answer({}, 403), {"data": {"usage": 1.25, "limit": None}})
    look_up(cli, home, model, ("openrouter_balance", ""))
    assert found(home) == {"balance": "this key has used $1.25 and has no limit"}
    assert [one.path for one in everything.requests] == ["/credits", "/key"]
    assert everything.requests[1].headers["authorization"] == "Bearer test-key"


def test_an_executable_search_script_runs_without_node_or_a_shell(cli, home, model):
    install(home, "search", "say(args)")
    switch_on(home, web_search={"enabled": True, "script": "bin/search"})
    look_up(cli, home, model, ("web_search", "tides $(id) --all"))
    assert found(home) == {"tides $(id) --all": '["tides $(id) --all"]'}

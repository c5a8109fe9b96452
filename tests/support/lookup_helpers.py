"""What the tests of look-ups share."""

import json

from ambient_home import emit, event, note, reply

CACHE = "memory/rumination/cycle-state.json"
DRAFT = note("The picnic is on Friday", sources=["e1"], tags=["family"])
REVISED = note("Friday's picnic needs a tent", 0.7, sources=["i1", "l1"])
WEATHER = {
    "current_condition": [{"temp_C": "9", "weatherDesc": [{"value": "Light rain"}]}],
    "weather": [
        {
            "date": "2031-04-08",
            "mintempC": "4",
            "maxtempC": "11",
            "hourly": [{"chanceofrain": "80"}],
        }
    ],
}


def wishes(*pairs):
    return {"actions": [{"tool": tool, "query": query} for tool, query in pairs]}


def look_up(cli, home, model, *pairs, revision=None):
    """One rumination over a new event, in which the model asks for these tools and queries."""
    number = len(home.records("memory/events/bus.jsonl"))
    emit(home, event(f"Picnic {number}"))
    model.requests.clear()
    draft = DRAFT | {"content": DRAFT["content"] + " again" * number}
    model.script(reply(draft), wishes(*pairs), reply(REVISED) if revision is None else revision)
    result = cli("rumination", "scheduled_morning")
    assert result.exit_code == 0, result.output
    return result


def found(home):
    """The cached results by query."""
    entries = json.loads(home.read(CACHE) or "{}").get("lookups", [])
    return {entry["query"]: entry.get("result") for entry in entries}


def switch_on(home, **tools):
    home.configure(ambient_actions={"tool_settings": tools})


def add_weather(home, serve):
    server = serve()
    server.script(WEATHER)
    home.set_variables(WEATHER_URL=server.url)
    switch_on(home, weather=True)
    return server

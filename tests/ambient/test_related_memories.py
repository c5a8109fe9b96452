import json
import os

import pytest
from ambient_home import QUIET, at, emit, event, insights, note, reply, think

ALLERGY = "By the way, Milo came out in a rash from the hazelnut cake at Lindens."


@pytest.fixture
def archive(cli, home):
    """Messages that no note was made of."""
    cli.ok("observer", home.say(ALLERGY, "The boiler is fine.", timestamp=at(days=-200)))
    for notes in (home.observations, *home.memory.glob("archive/**/*.md")):
        notes.write_text("")
    return {one["text"]: one["id"] for one in home.records("memory/sessions/*.jsonl")}


def test_a_message_in_the_archive_is_shown_and_can_be_cited(cli, home, archive, model):
    emit(home, event("Lindens confirm your cake order"))
    model.script(reply(note("Ask Lindens to leave out hazelnuts", sources=["e1", "m1"])))
    cli.ok("rumination")
    assert f"[m1] 2030-09-20 (message, origin user) {ALLERGY}" in model.prompts[0]
    assert "boiler" not in model.prompts[0]
    assert insights(home)[0]["sources"] == ["Lindens confirm your cake order", archive[ALLERGY]]


def test_the_people_of_an_event_count_too(cli, home, archive, model):
    emit(home, event("Saturday", **{"from": "Lindens <shop@example.test>"}))
    model.script(QUIET)
    cli.ok("rumination")
    assert ALLERGY in model.prompts[0]


def test_insights_and_what_came_of_them_are_not_echoed(cli, home, model):
    think(home, note("Lindens bake every cake with nuts", id="i-1"), time=at(days=-30))
    learned = "- 🔴 09:00 Lindens put nuts in cake <!-- dc:id=o-1 dc:sources=i-1 -->"
    home.write("memory/archive/2031-03-09.md", f"Date: 2031-03-09\n{learned}\n")
    assert len(cli.data("recall", "Lindens cake nuts", "--mode", "keyword")) == 2
    emit(home, event("Lindens confirm your cake order"))
    model.script(QUIET)
    cli.ok("rumination")
    assert "nuts" not in model.prompts[0]


def test_an_idle_run_loads_no_search(cli, home, model):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    output, imports = cli.start("rumination", "--json", env=environment).communicate()
    assert json.loads(output)["ok"]
    assert "search.finder" not in imports
    assert "lookups" not in imports

import pytest
from test_forget import found, messages

RULE, LIKING = "Never push to main.", "I prefer short commit messages."


@pytest.fixture(autouse=True)
def told(cli, home):
    cli.ok("observer", home.say(RULE, LIKING))
    cli.ok("dream")


def next_night(cli, home):
    home.set_clock("2031-04-10T03:00:00Z")
    cli.ok("dream")


@pytest.mark.parametrize("text", [RULE, LIKING])
def test_a_dropped_note_is_told_nowhere_and_can_come_back(cli, home, text):
    id, proposals = found(cli, text, "observation"), cli.data("review")
    cli.ok("drop", id)
    next_night(cli, home)
    assert text not in cli.ok("context") + cli.ok("review") + home.read("memory/persona.md")
    assert {hit["kind"] for hit in cli.data("recall", text, "--mode=keyword")} == {"message"}
    assert messages(home) == [RULE, LIKING]
    assert id in cli.ok("drop", "--list")
    cli.ok("drop", "--restore", id)
    assert text in cli.ok("context")
    cli.ok("dream")
    assert [one["id"] for one in cli.data("review")] == [one["id"] for one in proposals]
    assert cli.data("drop", "--list") == []


def test_a_dropped_proposal_takes_its_note_along_and_both_come_back(cli, home):
    (proposal,) = cli.data("review")
    cli.ok("drop", proposal["id"])
    next_night(cli, home)
    assert (cli.data("review"), RULE in home.observations.read_text()) == ([], False)
    cli.ok("drop", "--restore", proposal["id"])
    assert RULE in cli.ok("context")
    assert cli.data("review") == [proposal]


def test_a_dropped_node_can_come_back(cli):
    id = cli.data("remember", "The van is green.")["id"]
    cli.ok("drop", id)
    assert "van" not in cli.ok("context")
    cli.ok("drop", "--restore", id)
    assert "van" in cli.ok("context")


def test_one_unknown_id_drops_nothing(cli):
    result = cli("drop", found(cli, RULE, "observation"), "o-123")
    assert (result.exit_code, "'o-123'" in result.stderr) == (2, True)
    assert RULE in cli.ok("context")

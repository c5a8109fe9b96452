"""The newer word wins, for every reader."""

import pytest


def say(cli, home, day, text):
    home.set_clock(f"2031-04-{day:02}T09:00:00Z")
    cli.ok("observer", home.say(text))
    cli.ok("dream")


def edit(home, old, new):
    home.observations.write_text(home.observations.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always use yarn for installs.", "From now on use bun instead of yarn."),
        ("Always ask before pushing.", "Stop asking before pushing, just push."),
        ("We use Redis for queues.", "We use RabbitMQ for queues now."),
    ],
)
def test_a_plain_change_replaces(cli, home, old, new):
    say(cli, home, 8, old)
    say(cli, home, 9, new)
    told = cli.ok("context")
    assert (old in told, new in told) == (False, True)


def test_in_doubt_the_newer_comes_first_and_the_older_never_alone(cli, home):
    say(cli, home, 8, "We deploy on Tuesdays.")
    say(cli, home, 9, "We deploy on Thursdays.")
    (line,) = (line for line in cli.ok("context").splitlines() if "Tuesdays" in line)
    assert line.startswith("- 2031-04-09 the user: We deploy on Thursdays.")
    assert not any("Tuesdays" in cli.ok("context", "--budget", tokens) for tokens in (50, 60))


def test_two_nodes_in_doubt_are_told_together_until_the_user_chooses(cli, home):
    cli.ok("remember", "We deploy on Tuesdays")
    home.set_clock("2031-04-09T09:00:00Z")
    later = cli.data("remember", "We deploy on Thursdays")
    cli.ok("dream")
    assert "Thursdays (where they differ, this holds over: 2031-04-08" in cli.ok("context")
    cli.ok("resolve", "--supersede", later["id"])
    assert "Tuesdays" not in cli.ok("context")


def test_an_edit_of_a_note_carries_to_its_persona_line_and_date(cli, home):
    say(cli, home, 8, "I prefer short answers. The tax audit is on 20 April.")
    edit(home, "short answers", "detailed answers")
    edit(home, "on 20 April", "on 27 April")
    cli.ok("dream")
    assert "short" not in cli.ok("context") + home.read("memory/persona.md")
    assert "detailed answers" in home.read("memory/persona.md")
    assert "dc:date=2031-04-27" in home.observations.read_text()


def test_an_edit_of_a_note_carries_to_its_proposal_and_then_its_node(cli, home):
    say(cli, home, 8, "Never deploy on Fridays.")
    edit(home, "Fridays", "Mondays")
    cli.ok("observer")
    (proposal,) = cli.data("review")
    assert proposal["text"] == "Never deploy on Mondays."
    cli.ok("review", "approve", proposal["id"])
    edit(home, "Mondays", "Sundays")
    cli.ok("observer")
    told = cli.ok("context")
    assert ("Mondays" in told, told.count("Sundays")) == (False, 1)


def test_a_rejected_proposal_is_not_told(cli, home):
    say(cli, home, 8, "Never deploy on Fridays.")
    cli.ok("review", "reject", cli.data("review")[0]["id"])
    assert "Fridays" not in cli.ok("context")

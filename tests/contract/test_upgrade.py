"""Transcripts that the first release has read are read again for what it left out."""

import json

import pytest
from claude_session import Session, stored, typed

from total_recall.core.text.display import digest

PLAN = "Implement the following plan:\n\nAlways render the banner first."
COMMAND = "<command-name>/fix</command-name><command-args>{}</command-args>"


def as_first_release(home, session, texts):
    """Archives each prompt under the id and the text that it then got, and marks the file read."""
    records = [json.loads(line) for line in session.path.read_text().splitlines()]
    prompts = [one for one in records if isinstance(one.get("message", {}).get("content"), str)]
    messages = [
        {
            "id": f"m-{digest('claude-code', one['uuid'], 'user', '', text, length=14)}",
            "host": "claude-code",
            "session": session.id,
            "timestamp": one["timestamp"],
            "role": "user",
            "origin": "user",
            "project": str(session.folder),
            "text": text,
        }
        for one, text in zip(prompts, texts, strict=True)
    ]
    size = session.path.stat().st_size
    cursor = f"{size}:{1933401600 * 10**9}: " + json.dumps({"cursor": [size, len(records), ""]})
    home.write("memory/state/transcripts.json", json.dumps({str(session.path): cursor}))
    return messages


def save(home, messages):
    home.write("memory/sessions/2031-04-08.jsonl", "".join(json.dumps(m) + "\n" for m in messages))


@pytest.fixture
def session(home):
    session = Session(home).ask(PLAN, planContent="x").run("make banner")
    session.ask(COMMAND.format("the tax rate")).ask(COMMAND.format("the logo"))
    session.ask("The client is called Kestrel.").run("make invoice")
    return session.ask("Ship it.").run("scp site kestrel:/srv").run("make clean")


TEXTS = [PLAN, "the tax rate", "the logo", "The client is called Kestrel.", "Ship it."]


def test_origins_are_corrected_nothing_doubles_and_hand_edits_stay(cli, home, session):
    messages = as_first_release(home, session, TEXTS)
    messages[2]["text"] = "the new logo"
    save(home, messages)
    rule = f"dc:id=o-1 dc:type=rule dc:origin=user dc:sources={messages[0]['id']}"
    home.write("memory/observations.md", f"- 🔴 Always render the banner first. <!-- {rule} -->\n")
    assert cli.data("observer")["archived"] == 0
    assert typed(home) == ["/fix the tax rate", "the new logo", *TEXTS[3:]]
    assert stored(home, "plan") == ["Always render the banner first."]
    assert (len(stored(home, "command")), "banner" in home.observations.read_text()) == (4, False)
    before = home.read("memory/sessions/2031-04-08.jsonl")
    cli.ok("observer", "--recover", session.path)
    assert home.read("memory/sessions/2031-04-08.jsonl") == before


def test_nothing_that_was_forgotten_returns_in_a_command(cli, home, session):
    messages = as_first_release(home, session, TEXTS)
    home.write("memory/state/forgotten.txt", f"{messages.pop(3)['id']}\n")
    save(home, messages)
    cli.ok("observer")
    cli.ok("observer", "--recover", session.path)
    assert stored(home, "command") == ["$ make banner\n→ ok", "$ make clean\n→ ok"]
    assert "kestrel" not in home.read("memory/sessions/2031-04-08.jsonl").lower()

"""Credentials go into every input, the whole pipeline runs, and no piece of one comes out."""

import html
import re
from datetime import UTC, datetime
from email.message import EmailMessage
from itertools import cycle

import secret_inputs
from credentials import leaked
from loopback import Answer
from machines import git
from secret_inputs import BATCHES, EVERY, PROSE, WORDS, World, said

from total_recall.ambient.sensors.mail_text import parse_mail

STAGES = (
    *("observer", "rumination", "preconscious-select", "ambient-actions", "emergency-surface"),
    *("reflector --force --dry-run", "dream", "reflector --force", "index", "compile"),
)
MARKS = """chat claudecode codex cursor gemini openclaw aider antigravity vscode editor hook failure
    emit bus mail task connector calendar feed remember reminder interrupt decide detached mcp
    capture update handoff adr asset rest form edit import remem team research code wiki note daily
    node typed"""


def leaking_model():
    """Answers every role at once, and works secrets of its own into each field."""
    texts = cycle(BATCHES)

    def answer(request):
        material, text = request.json["messages"][-1]["content"], next(texts)
        lines = re.findall(r"(?m)^\[(\d+)\] .*?\): (.{1,200})", material)[:1]
        insight = {"thread": text, "content": f"{PROSE} {text}", "importance": 1, "urgent": True}
        insight |= {"tags": WORDS[:4], "sources": re.findall(r"\b[ei]\d+\b", material)[:1]}
        actions = [
            {"insight_index": 0, "action": action, "content": text, "trigger_at": "2031-04-09"}
            for action in ("ask", "learn", "draft", "notify", "remind", text)
        ]
        quote = re.search(r"[^\n.>]*tidal turbines of[^\n]*?daily\.|$", material)[0]
        mails = re.findall(r"\bm\d+\b", material)
        return {
            "notes": [
                {"text": f"{line} {more}", "sources": [int(n)]}
                for n, line in lines
                for more in ("", text)
            ],
            "operations": [{"op": "merge", "ids": [1, 2], "text": text}],
            "findings": [{"topic": 1, "text": text}],
            "rumination_notes": [insight],
            "monologue_fragment": text,
            "actions": [*actions, {"tool": "todoist_query", "query": text, "insight": "i1"}],
            "scores": [{"msg_id": id, "score": 0.9} for id in mails],
            "claims": [
                {"claim": f"{quote} {text}", "source": "s1", "quote": quote, "confidence": 0.9},
                {"claim": quote, "source": "s1", "quote": quote, "confidence": 0.9},
                {"text": text, "sources": [1]},
            ],
            "gaps": [f"tidal turbines {word}" for word in WORDS[:3]],
            "decisions": [{"reason": text, "answer": "no", "confidence": 1}],
        }

    return answer


def run_stages(world, stages):
    """A stage fails when it turns a reply away or a channel is down, and its error counts too."""
    for stage in stages:
        world.run(*stage.split(), statuses=(0, 1))


def run_pipeline(world):
    run, home = world.run, world.home
    run_stages(world, STAGES)
    run(
        "compile",
        "--project",
        world.project,
        "--personal",
        "--agent",
        "claude-code",
        "--agent",
        "cursor",
    )
    run("context", "--project", world.project, "--budget", "100000")
    run("recall", "billing log trying", "--all-projects", "--limit", "500", "--json")
    for command in (("why", "own"), ("vault", "list"), ("reminders", "list"), ("research", "list")):
        run(*command)
    for command in ("review", "resolve", "errors", "status", "doctor"):
        world.keep(command, world.cli(command).output)
    git(home.folder, "init", "--bare", "remote.git")
    run("sync", "--remote", home.folder / "remote.git")
    run("export", home.folder / "export.jsonl")


def everything_that_came_out(world, **servers):
    home, places = world.home, world.places()
    for name, server in servers.items():
        places[name] = b"\n".join(sent.path.encode() + sent.body for sent in server.requests)
    for clone in (home.folder / "remote.git", home.memory / "derived/sync-clone"):
        places[clone.name] = git(clone, "cat-file", "--batch-all-objects", "--batch").encode()
    return places


def test_no_planted_secret_comes_out(cli, home, serve, net, web, request):
    world, servers = World(cli, home), {"alerts": serve()}
    servers["alerts"].script(Answer(said("it"), 500), {})
    url = servers["alerts"].url
    channels = {"webhook": {"enabled": True, "url": url}}
    channels |= {"discord": {"enabled": True, "webhook_url": url}}
    home.configure(recall={"mode": "keyword"}, notifications=channels)
    home.configure(thresholds={"emergency": {"max_alerts_per_day": 20}})

    # First with the built-in engine, then with a model.
    for plant in (
        secret_inputs.plant_hooks,
        secret_inputs.plant_transcripts,
        secret_inputs.plant_events,
    ):
        plant(world)
    run_stages(world, STAGES[:5])
    model = servers["model"] = request.getfixturevalue("model")
    home.configure(models={"context_tokens": 200_000, "budget": {"daily_tokens": 10**8}})
    refusal = Answer({"error": {"message": said("it", EVERY[::-1])}}, 400)
    model.script(refusal, refusal, leaking_model())
    world.run("ask", "What about billing?", "--all-projects", statuses=(1,))
    for plant in (
        secret_inputs.plant_chat,
        secret_inputs.plant_connectors,
        secret_inputs.plant_commands,
        secret_inputs.plant_detached_output,
        secret_inputs.plant_mcp,
        secret_inputs.plant_imports,
        secret_inputs.plant_code_and_wiki,
        secret_inputs.plant_by_hand,
    ):
        plant(world)
    secret_inputs.plant_web(world, web)
    secret_inputs.plant_research(world, net)
    run_pipeline(world)
    world.run("ask", f"What about billing and {WORDS[0]}?", "--all-projects")
    for page in ("/", "/memory", "/memory?q=billing", "/review", "/models", "/api/nodes"):
        world.keep(f"page {page}", web.browser().get(page).text)

    places = everything_that_came_out(world, **servers)
    found = {place: leaked(data) for place, data in places.items()}
    leaks = {place: kinds - {"commit hash"} for place, kinds in found.items()}
    report = [f"{place}: {sorted(kinds)[:4]}" for place, kinds in leaks.items() if kinds]
    assert not report, "\n".join(report)

    # The scan is not blind, and it looked at real work.
    seen = " ".join(place for place in found if found[place])
    for place in ("sessions/", ".sqlite", "undo/", "export.jsonl", "remote.git", "CLAUDE.md"):
        assert place in seen
    assert set(servers) <= set(seen.split())
    everything = b"\n".join(places.values()).decode(errors="replace")
    assert [mark for mark in MARKS.split() if f"via{mark}" not in everything] == []
    for place in ("export.jsonl", "shop/CLAUDE.md", "output of recall", "output of context"):
        assert PROSE.encode() in places[place]
    for name, text in world.by_hand.items():
        assert leaked(home.read(name)) >= leaked(text), f"{name} lost what the user wrote"


def test_undo_keeps_a_secret_that_was_typed_beside_what_it_restores(cli, home):
    stale = "- 🟢 Trying out {} <!-- dc:type=context dc:importance=1 -->\n"
    written = "Date: 2030-01-02\n" + "".join(map(stale.format, ["a kiln", WORDS[0], "a glaze"]))
    home.observations.write_text(written)
    cli.ok("dream")
    assert "a kiln <!--" not in home.observations.read_text()
    assert [name for name, data in home.snapshot().items() if leaked(data)] == [
        "memory/observations.md"
    ]
    cli.ok("undo")
    assert sorted(home.observations.read_text().split("\n")) == sorted(written.split("\n"))


def test_mail_as_imap_gives_it_is_redacted_after_it_is_decoded():
    for text in BATCHES:
        mail, line = EmailMessage(), " ".join(text.split())
        mail["Subject"], mail["From"] = f"Für dich: {line}", f"Ana <{WORDS[5]}@example.test>"
        mail.set_content(f"<pre>{html.escape(text)}</pre>", "html", cte="quoted-printable")
        parsed = parse_mail("1", mail.as_bytes(), datetime.now(UTC))
        assert "[redacted]" in parsed.text
        assert leaked(f"{parsed} {parsed.address}") == set()

import json
import os
import pty

import pytest
from fake_web import TOPIC
from notes import note, write_notes

SECRET = "My locker code at the Zanzibar gym is 4412."
OTHER = "Invoices go out on Fridays."


def holders(home, word="zanzibar"):
    """The files, anywhere in the home folder, whose name or bytes hold the word."""
    paths = (path for path in home.folder.rglob("*") if path.is_file() and "chat" not in path.name)
    return [
        str(path.relative_to(home.folder))
        for path in paths
        if word in str(path).lower() or word.encode() in path.read_bytes().lower()
    ]


def found(cli, query, kind):
    hits = cli.data("recall", query, "--mode", "keyword", "--kind", kind, "--all-projects")
    return hits[0]["id"]


def messages(home):
    return [message["text"] for message in home.records("memory/sessions/*.jsonl")]


@pytest.fixture
def told(cli, home):
    """The secret has been through the observer, a reflection and a night."""
    shelves = [note(f"Shelf {number} holds glaze.") for number in range(40)]
    write_notes(home, *shelves)
    home.configure(reflector={"word_threshold": 200})
    home.say(SECRET, {"role": "assistant", "content": "Noted."}, session="a")
    chat = home.say(OTHER, session="b")
    cli.ok("observer", chat)
    cli.ok("dream")
    assert any("backups" in name for name in holders(home))
    assert any("undo" in name for name in holders(home))
    assert any("index" in name for name in holders(home))
    return chat


@pytest.mark.parametrize("way", ["message", "observation", "query", "session"])
def test_text_is_in_no_file_and_never_comes_back(cli, home, told, way):
    arguments = {"query": ["--query", "zanzibar locker"], "session": ["--session", "a"]}
    output = cli.ok("forget", *arguments.get(way) or [found(cli, "locker", way)], "--yes")
    assert "transcripts, git history" in output
    assert holders(home) == []
    moved = told.rename(told.with_name("chat-moved.jsonl"))
    cli.ok("observer", "--recover", moved)
    cli.ok("undo")
    assert holders(home) == []
    assert OTHER in messages(home)
    assert "Fridays" in cli.ok("context")


def test_it_shows_what_will_go_and_wants_confirmation(cli, home, told):
    before = home.snapshot()
    result = cli("forget", "--query", "zanzibar")
    assert result.exit_code == 2
    assert SECRET in result.stderr
    assert "--yes" in result.stderr
    assert SECRET in cli.ok("forget", "--query", "zanzibar", "--dry-run")
    assert home.snapshot() == before


@pytest.mark.parametrize(("answer", "is_kept"), [("n", True), ("y", False)])
def test_on_a_terminal_it_asks(cli, home, answer, is_kept):
    cli.ok("observer", home.say(SECRET))
    ours, theirs = pty.openpty()
    process = cli.start("forget", "--query", "zanzibar", stdin=theirs)
    os.write(ours, f"{answer}\n".encode())
    assert "Erase it?" in process.communicate()[1]
    assert bool(holders(home)) == is_kept


def test_forgetting_one_note_spares_the_rest_of_its_message(cli, home):
    cli.ok("observer", home.say(f"{SECRET} {OTHER}"))
    cli.ok("forget", found(cli, "locker", "observation"), "--yes")
    assert messages(home) == [f"[forgotten] {OTHER}"]
    assert OTHER in home.observations.read_text()
    assert holders(home) == []


def test_note_in_a_models_words_takes_its_sentence_with_it(cli, home, model):
    model.script(
        {"notes": [{"text": "Zanzibar gym: the user's locker opens with 4412", "sources": [1]}]}
    )
    cli.ok("observer", home.say(f"{SECRET} {OTHER}"))
    cli.ok("forget", found(cli, "locker", "observation"), "--yes")
    assert holders(home) == []
    assert OTHER in messages(home)[0]


def test_rule_leaves_the_vault_its_links_and_every_compiled_block(cli, home):
    project = home.folder / "shop"
    project.mkdir()
    (project / "CLAUDE.md").write_text("# Mine\n")
    old = cli.data("remember", "The Zanzibar port is 8080", "--rule")["id"]
    cli.ok("remember", "Never push on Fridays", "--rule")
    home.write("memory/vault/facts/linked.md", f"See [[{old}]] for the port.\n")
    cli.ok("compile")
    cli.ok("compile", "--project", project, "--personal")
    assert "shop/CLAUDE.md" in holders(home)
    home.configure(compile={"enabled": False})
    cli.ok("forget", old, "--yes")
    assert holders(home) == []
    assert "Never push on Fridays" in (project / "CLAUDE.md").read_text()


def test_long_node_and_daily_note_lose_only_the_words(cli, home):
    home.write("memory/vault/facts/gym.md", f"---\ntitle: Sports\n---\nI swim. {SECRET} I row.\n")
    home.write("memory/2031-04-08.md", f"- Mixed glaze\n- {SECRET.upper()}\n")
    cli.ok("forget", cli.data("remember", SECRET)["id"], "--yes")
    assert home.read("memory/vault/facts/gym.md").endswith("I swim. [forgotten] I row.\n")
    assert home.read("memory/2031-04-08.md") == "- Mixed glaze\n"


def test_project_goes_and_the_same_words_said_elsewhere_stay(cli, home):
    shop = home.folder / "shop"
    shop.mkdir()
    home.say("We chose Zanzibar for billing.", OTHER, cwd=str(shop))
    cli.ok("observer", home.say(OTHER, cwd="/elsewhere"))
    cli.ok("remember", "Zanzibar holds the ledger", "--project", shop)
    cli.ok("forget", "--project", shop, "--yes")
    assert holders(home) == []
    assert messages(home) == [OTHER]
    assert OTHER in cli.ok("context", "--project", "/elsewhere")


@pytest.mark.parametrize("way", ["insight", "query"])
def test_event_goes_with_its_insight_and_its_waiting_alert(cli, home, serve, way):
    hook = serve()
    home.configure(notifications={"webhook": {"enabled": True, "url": hook.url}})
    home.set_clock("2031-04-08T23:00:00Z")
    events = [
        {"importance": 0.9, "urgent": True, "title": title}
        for title in (SECRET, "The van broke down")
    ]
    cli.ok("emit", input="\n".join(map(json.dumps, events)))
    for stage in ("rumination", "emergency-surface"):
        cli.ok(stage)
    assert any("outbox" in name for name in holders(home))
    cli.ok(
        "forget",
        *(["--query", "zanzibar"] if way == "query" else [found(cli, "locker", way)]),
        "--yes",
    )
    home.set_clock("2031-04-09T08:00:00Z")
    for stage in ("rumination", "preconscious-select", "emergency-surface"):
        cli.ok(stage)
    assert holders(home) == []
    assert ["van broke" in request.json["summary"] for request in hook.requests] == [True]


def test_monologue_goes_with_the_insight_that_it_paraphrases(cli, home):
    insight = {"id": "i-0123456789ab", "content": SECRET}
    record = {"rumination_notes": [insight], "monologue_fragment": "Ah, Zanzibar."}
    home.write("memory/rumination/2031-04-08.jsonl", json.dumps(record) + "\n")
    cli.ok("forget", insight["id"], "--yes")
    assert holders(home) == []


def test_what_is_not_observed_yet_is_forgotten_too(cli, home):
    home.configure(hosts={"chat_folders": "~/chat.jsonl"})
    home.say(SECRET)
    cli.ok("forget", "--query", "zanzibar", "--yes")
    cli.ok("observer")
    assert holders(home) == []


@pytest.mark.parametrize(("options", "comes_back"), [([], True), (["--reject"], False)])
def test_only_reject_blocks_the_same_words_in_future(cli, home, options, comes_back):
    cli.ok("observer", home.say(SECRET))
    cli.ok("forget", found(cli, "locker", "observation"), "--yes", *options)
    home.set_clock("2031-04-09T09:00:00Z")
    cli.ok("observer", home.say(f"{OTHER} {SECRET.lower()}"))
    assert (cli("remember", SECRET).exit_code == 0) == comes_back
    assert bool(holders(home)) == comes_back
    assert OTHER in home.observations.read_text()


def test_words_in_any_script_and_in_a_file_saved_on_windows(cli, home):
    cli.ok("observer", home.say("我的储物柜密码放在桑给巴尔。", OTHER))
    (home.memory / "favorites.md").write_bytes("- 茶\r\n- 桑给巴尔\r\n".encode("utf-16"))
    cli.ok("forget", "--query", "桑给巴尔", "--yes")
    assert holders(home, "给巴") == []
    assert (home.memory / "favorites.md").read_bytes() == "- 茶\r\n".encode("utf-16")


def test_query_takes_one_sentence_and_spares_rules_made_from_the_others(cli, home):
    cli.ok(
        "observer",
        home.say("/srv/app is ours. Never deploy on Fridays. My neighbour Zanzibar is 80."),
    )
    home.write("memory/2031-04-08.md", "The roof leaks. Zanzibar called. The plumber costs 80.\n")
    cli.ok("dream")
    cli.ok("review", "approve", cli.data("review")[0]["id"])
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home) == []
    assert messages(home) == ["/srv/app is ours. Never deploy on Fridays. [forgotten]"]
    assert "Never deploy" in cli.ok("vault", "list")
    assert (
        home.read("memory/2031-04-08.md") == "The roof leaks. [forgotten] The plumber costs 80.\n"
    )


def test_query_reaches_accents_and_every_corner_of_the_vault(cli, home):
    cli.ok("observer", home.say("We flew to Zánzibar.", "I added zanzibar_client.", OTHER))
    cli.ok("remember", "The dentist is on Elm Street")
    home.write("memory/vault/facts/broken.md", "---\ntitle: [\n---\nZanzibar is warm.\n")
    home.write("memory/vault/.trash/old.md", "Zanzibar is far.\n")
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home, "nzibar") == []
    assert messages(home) == [OTHER]
    assert "Elm Street" in cli.ok("vault", "list")


@pytest.mark.parametrize("name", ["ＦＡＮＣＩＥＳ", "Fancy", "FANCİES", "fáncied"])
def test_query_reaches_other_forms_of_its_letters_and_endings(cli, home, name):
    home.write("memory/favorites.md", f"- 🍰 I like {name} with tea.\n- {OTHER}\n")
    cli.ok("forget", "--query", "fancies", "--yes")
    assert home.read("memory/favorites.md") == f"- {OTHER}\n"


def test_node_that_other_sessions_back_outlives_one_of_them(cli, home):
    for day in (1, 2, 3):
        home.set_clock(f"2031-04-0{day}T09:00:00Z")
        cli.ok("observer", home.say(OTHER, session=f"s{day}"))
    cli.ok("dream")
    cli.ok("review", "approve", cli.data("review")[0]["id"])
    cli.ok("forget", "--session", "s1", "--yes")
    assert "Fridays" in cli.ok("vault", "list")


def test_query_leaves_bookkeeping_alone(cli, home):
    cli.ok("observer", home.say(OTHER, name="Ana"))
    before = home.records("memory/sessions/*.jsonl"), home.observations.read_text()
    cli.ok("forget", "--query", "user", "--yes")
    assert (home.records("memory/sessions/*.jsonl"), home.observations.read_text()) == before


@pytest.mark.parametrize(
    "arguments", [[], ["o-123"], ["o-123", "--query", "gym"], ["--query", " "]]
)
def test_unclear_request_is_refused(cli, home, arguments):
    result = cli("forget", *arguments, "--yes")
    assert result.exit_code == 2
    assert "--query" in result.stderr


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("By the way, my locker code at the Zanzibar gym is 4412.", "By the way, [forgotten]"),
        (
            "Note that my locker code at the Zanzibar gym is 4412 and bring a towel.",
            "Note that [forgotten] and bring a towel.",
        ),
        (
            "We spoke about all of this last week in the café. My locker code at the\n"
            "gym in Zanzibar is not 4412.",
            None,
        ),
        (
            "We spoke about all of this last week in the café. My locker code at\n"
            "the Zanzibar gym is 4412.",
            "We spoke about all of this last week in the café.",
        ),
    ],
)
def test_rejected_words_are_cut_from_a_longer_sentence_and_across_lines(cli, home, said, kept):
    cli.ok("forget", cli.data("remember", SECRET)["id"], "--reject", "--yes")
    cli.ok("observer", home.say(said))
    assert messages(home) == [kept or said]


def test_a_reminder_is_listed_and_needs_confirmation_too(cli, home):
    reminder = {"reminder": "Pay the Zanzibar gym", "trigger_at": "2031-05-01T09:00:00Z"}
    home.write("memory/rumination/reminders.jsonl", json.dumps(reminder) + "\n")
    refused = cli("forget", "--query", "zanzibar")
    assert refused.exit_code == 2
    assert "Pay the Zanzibar gym" in refused.stderr
    assert "Zanzibar" in cli.ok("reminders", "list")
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home) == []


def test_query_spares_tokens_times_and_priorities(cli, home):
    cli.ok("token", "create")
    cli.ok("research", "add", "Glaze chemistry", "--priority", "high")
    before = home.snapshot()
    for query in ("write", "high", "2031"):
        cli.ok("forget", "--query", query, "--yes")
    for name in ("memory/state/tokens.json", "memory/research-agenda.jsonl"):
        assert home.snapshot()[name] == before[name]


@pytest.mark.parametrize("way", ["topic", "result", "query"])
def test_research_topic_goes_with_its_notes(cli, home, net, way):
    topic = net.look_up(f"{TOPIC} Zanzibar", "--notes", "For Quentin")
    result = cli.data("vault", "list")[0]["id"]
    cli.ok("research", "add", "Glaze chemistry")
    named = {"topic": [topic["id"]], "result": [result], "query": ["--query", "zanzibar"]}
    assert f"topic {topic['id']}" in cli("forget", *named[way]).stderr
    cli.ok("forget", *named[way], "--yes")
    assert holders(home) == holders(home, "quentin") == []
    assert [item["topic"] for item in cli.data("research", "list")] == ["Glaze chemistry"]


def test_decision_loses_its_input_and_its_choices(cli, home):
    team = ("decide", "Which team?", "--choice", "Web", "--fallback", "triage")
    cli.ok(*team, "--choice", "Zanzibar")
    cli.ok(*team, "--choice", "Billing", "--input", "-", input=SECRET)
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home) == []
    assert cli.data("vault", "check")["nodes"] == 2

"""`forget` erases what it lists with every copy, and keeps everything else."""

import json
import os
import shutil
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import Machine, git
from notes import note, write_notes
from properties import examples
from test_forget import found, holders, messages

from total_recall.core.text.sentences import written_sentences
from total_recall.store.erase.matching import Copies, Query
from total_recall.store.erase.sieve import Sieve, may_hold

CODE = "My locker code is 4412."
sessions = count()


def talk(cli, home, *turns, **fields):
    """One session, in which the user and the agent take turns."""
    said = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
    cli.ok("observer", home.say(*said, session=f"s{next(sessions)}", **fields))


@pytest.mark.parametrize("query", ["room 12", "user room", "2031", "fact room", "09 15", "April"])
def test_times_speakers_and_tags_never_match(cli, home, query):
    home.set_clock("2031-04-08T09:12:15Z")
    talk(cli, home, "The server room has a Hansen extinguisher.")
    cli.ok("remember", "The server room is locked.", "--tag", "april")
    cli.ok("dream")
    before = home.snapshot()
    cli.ok("forget", "--query", query, "--yes")
    changed = [name for name, data in before.items() if home.snapshot().get(name) != data]
    assert [name for name in changed if "/derived/" not in name and "-logs/" not in name] == []


def test_words_in_different_sentences_do_not_match(cli, home):
    kept = "My locker is on the second floor. Our billing code lives in the payments repo."
    talk(cli, home, kept)
    talk(cli, home, CODE)
    node = cli.data("remember", kept)["id"]
    assert {
        item["kind"] for item in cli.data("forget", "--query", "locker code", "--yes")["removed"]
    } == {"message", "observation"}
    assert messages(home) == [kept]
    assert cli.data("vault", "show", node)["body"] == kept


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("I bought an engagement ring.", "buy ring"),
        ("We are organising Ana's relocation.", "organise relocate Ana"),
        ("The children went to Zürich.", "child zurich"),
        ("Мой шкафчик номер 4412.", "шкафчик"),
        ("Her sensibility made me happy.", "sensible happiness"),
        ("Die STRAßE heißt Ｗｅｇ.", "strasse weg"),
        ("사물함 번호는 비밀입니다.", "사물함"),
    ],
)
def test_what_recall_finds_can_be_forgotten(cli, home, said, query):
    talk(cli, home, said)
    assert found(cli, query, "message")
    cli.ok("forget", "--query", query, "--yes")
    assert messages(home) == []


@pytest.mark.parametrize("encoding", ["ascii", "utf-8", "utf-8-sig", "utf-16"])
def test_an_archive_is_searched_however_it_was_saved(cli, home, encoding):
    talk(cli, home, "Zoë's café is in 東京 𠮷野家.", "OK.")
    (day,) = home.memory.glob("sessions/*.jsonl")
    records = map(json.loads, day.read_bytes().splitlines())
    lines = (json.dumps(one, ensure_ascii=encoding == "ascii") + "\n" for one in records)
    day.write_text("".join(lines), encoding)
    cli.ok("forget", "--query", "zoe cafe 東京 𠮷野家", "--yes")
    assert [json.loads(line)["text"] for line in day.read_text(encoding).splitlines()] == ["OK."]


def test_a_code_goes_from_other_days_however_it_is_spaced(cli, home):
    talk(cli, home, "The booking is WB-1204-77.", timestamp="2031-03-01T10:00:00Z")
    talk(cli, home, "wb120477", timestamp="2031-03-02T10:00:00Z")
    talk(cli, home, "Room 1204 is free.", timestamp="2031-03-03T10:00:00Z")
    cli.ok("forget", "--query", "booking", "--yes")
    assert messages(home) == ["Room 1204 is free."]


_ENDINGS = ["", "s", "y", "ies", "ed", "ing", "ility", "ational", "iness", "'s", "ë", "-204"]
_WORDS = st.builds(
    str.__add__,
    st.sampled_from(["hop", "Sensib", "rel", "happ", "went"]),
    st.sampled_from(_ENDINGS),
) | st.text(st.characters(categories=["L", "N", "M", "P", "S"]), min_size=1, max_size=6)
_TEXTS = st.builds(str.join, st.sampled_from(" \n"), st.lists(_WORDS, min_size=1, max_size=6))


@examples(300)
@given(_TEXTS, _WORDS, st.booleans())
def test_the_sieve_passes_over_no_file_that_matches(tmp_path_factory, text, word, is_escaped):
    path = tmp_path_factory.getbasetemp() / "day.jsonl"
    path.write_text(json.dumps({"text": text}, ensure_ascii=is_escaped))

    def is_taken(sought):
        sieve = Sieve()
        is_opened = not sieve.add(path) or sieve.take(sought) == [path]
        return is_opened and may_hold(sought)(text)

    for query in map(Query, (text, word)):
        assert not query.matches(text) or is_taken([query.sought()])
    copies = Copies([text])
    assert not copies.is_quoted_in(text) or is_taken(list(copies.sought()))


def test_a_query_with_never_spares_the_opposite_rule(cli, home):
    talk(cli, home, "Never use mocks in unit tests.", "OK.", "Always use mocks for Stripe.")
    cli.ok("forget", "--query", "never use mocks", "--yes")
    assert messages(home) == ["OK.", "Always use mocks for Stripe."]


@pytest.mark.parametrize("way", ["query", "observation", "message"])
@pytest.mark.parametrize(
    ("said", "query", "value"),
    [
        (CODE, "locker code", "4412"),
        ("My sister is called Ingrid.", "sister", "Ingrid"),
        ("I was diagnosed with diabetes.", "diagnosed", "diabetes"),
    ],
)
def test_replies_that_repeat_the_value_go_with_it(cli, home, way, said, query, value):
    reply = f"Got it, {value}. The tests are green."
    talk(
        cli,
        home,
        said,
        reply,
        "Now deploy the shop.",
        "Deployed.",
        f"What about my {query}?",
        f"It is {value}.",
    )
    hits = cli.data("recall", value, "--mode=keyword", "--kind", way) if way != "query" else []
    named = [hit["id"] for hit in hits if said in hit["text"]] or ["--query", query]
    assert f"Got it, {value}." in cli("forget", *named).stderr
    cli.ok("forget", *named, "--yes")
    assert holders(home, value.lower()) == []
    assert messages(home)[:3] == [
        "[forgotten] The tests are green.",
        "Now deploy the shop.",
        "Deployed.",
    ]


@pytest.mark.parametrize(
    ("erased", "kept"),
    [
        ("Never use mocks.", "Never use mocks in the payment tests."),
        ("Never use mocks.", "In the payment tests, never use mocks."),
        ("We chose Postgres for billing.", "We chose Postgres for billing reports in Oslo."),
        ("The staging port is 8080.", "The proxy port is 8080."),
        ("Always deploy before lunch.", "Always deploy after lunch."),
    ],
)
def test_another_statement_with_the_same_words_stays(cli, home, erased, kept):
    talk(cli, home, erased)
    id = found(cli, erased, "observation")
    talk(cli, home, kept)
    home.write("memory/favorites.md", f"- {kept}\n- {erased}\n")
    cli.ok("remember", kept)
    cli.ok("forget", id, "--yes")
    assert messages(home) == [kept]
    assert home.read("memory/favorites.md") == f"- {kept}\n"
    assert [node["body"] for node in cli.data("vault", "list")] == [kept]


def test_the_other_notes_of_a_message_stay_however_alike(cli, home):
    talk(cli, home, "The Kestrel staging port is 8080. The Kestrel preview port is 9090.")
    cli.ok("forget", found(cli, "8080", "observation"), "--yes")
    assert messages(home) == ["[forgotten] The Kestrel preview port is 9090."]
    assert "9090" in cli.ok("context")


@pytest.mark.parametrize("edit", ["Lunch is at noon.", "We chose Postgres 17 for billing."])
def test_an_edited_note_takes_only_itself(cli, home, edit):
    said = "We chose Postgres for billing. Invoices go out on Fridays."
    talk(cli, home, said)
    home.observations.write_text(
        home.observations.read_text().replace("We chose Postgres for billing.", edit)
    )
    cli.ok("forget", found(cli, edit, "observation"), "--yes")
    assert messages(home) == [said]
    assert edit not in home.observations.read_text()
    assert "Fridays" in home.observations.read_text()


def test_a_summary_takes_only_itself_and_is_not_made_again(cli, home):
    texts = ["The kiln has a new lid.", "The kiln fires to cone six.", "The kiln stands outside."]
    write_notes(home, *map(note, texts))
    cli.ok("dream")
    hits = cli.data("recall", "kiln", "--mode=keyword")
    (summary,) = (hit["id"] for hit in hits if hit["id"].startswith("CHUNK"))
    assert [item["id"] for item in cli.data("forget", summary, "--yes")["removed"]] == [summary]
    home.set_clock("2031-04-09T03:00:00Z")
    cli.ok("dream")
    assert {hit["text"] for hit in cli.data("recall", "kiln", "--mode=keyword")} == set(texts)
    assert "kiln" not in home.read("memory/archive/chunks/2031-04-08.md").lower()


def test_a_node_that_opens_with_the_words_keeps_the_rest_under_another_id(cli, home):
    cli.ok("remember", "My Zanzibar locker is 4412. My sister marries in Ystad.")
    cli.ok("forget", "--query", "locker", "--yes")
    assert holders(home) == []
    (node,) = cli.data("vault", "list")
    assert (node["id"], node["title"]) == (
        "my-sister-marries-in-ystad",
        "My sister marries in Ystad.",
    )


def test_undo_history_is_cleaned_and_still_works(cli, home):
    old = [
        note(f"{what} was serviced.", "event", about="2029-01-10")
        for what in ("The kiln", "Zanzibar")
    ]
    write_notes(home, *old)
    home.set_clock("2031-05-01T03:00:00Z")
    cli.ok("dream")
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home) == []
    assert cli.data("undo")["undone"]
    assert "The kiln was serviced." in home.observations.read_text()
    assert holders(home) == []


def test_the_wikis_copy_loses_the_sentence_for_good(cli, home):
    page = home.folder / "chat-wiki" / "chat.md"
    page.parent.mkdir()
    page.write_text("# Gym\n\nThe Zanzibar locker is mine. Towels cost two euros.\n")
    cli.ok("wiki", "ingest", page.parent)
    assert "The Zanzibar locker is mine." in cli("forget", "--query", "zanzibar").stderr
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home) == []
    page.write_text(page.read_text() + "Showers are free.\n")
    cli.ok("wiki", "ingest")
    assert "[forgotten] Towels cost two euros.\nShowers" in cli.ok("wiki", "get", page)
    assert holders(home) == []


def test_a_forgotten_project_leaves_the_wiki_and_the_code_graph(cli, home):
    folder = home.folder / "client" / "docs"
    folder.mkdir(parents=True)
    (folder / "chat.md").write_text("# Zanzibar\n\nIt is the codename.\n")
    (folder / "chat.py").write_text("def zanzibar(): ...\n")
    cli.ok("wiki", "ingest", folder)
    cli.ok("code", "index", folder)
    assert f"indexed folder {folder}" in cli("forget", "--project", folder.parent).stderr
    cli.ok("forget", "--project", folder.parent, "--yes")
    assert holders(home) == []
    cli.ok("wiki", "ingest", folder)
    assert "codename" in cli.ok("wiki", "get", folder / "chat.md")


def test_a_secret_that_was_typed_into_a_file_can_be_forgotten(cli, home):
    home.write(
        "memory/observations.md", "- Kilns are hot.\n- <private>Zanzibar</private> is far.\n"
    )
    home.write("memory/vault/facts/a.md", "Clay is wet. <private>So is Zanzibar.</private>\n")
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home) == []
    assert all(word in cli.ok("context") for word in ("Kilns", "Clay"))


def test_a_folder_covers_the_repositories_below_it_even_if_they_are_gone(cli, home):
    for name, word in (
        ("client/api", "Zanzibar"),
        ("client/a/web", "Quentin"),
        ("client2", "Oslo"),
    ):
        git(home.folder, "init", name)
        git(home.folder / name, "remote", "add", "origin", f"git@h.example:acme/{name}.git")
        talk(cli, home, f"We chose {word} as the codename.", cwd=str(home.folder / name))
    shutil.rmtree(home.folder / "client/api")
    cli.ok("forget", "--project", home.folder / "client", "--yes")
    assert holders(home) == holders(home, "quentin") == []
    assert messages(home) == ["We chose Oslo as the codename."]


def test_nothing_goes_that_came_after_the_list_was_shown(cli, home):
    from total_recall.core.errors import ChangedMeanwhile
    from total_recall.core.workspace.home import open_workspace
    from total_recall.ops.forget import forget
    from total_recall.store.erase.reach import Request

    talk(cli, home, CODE)
    with pytest.raises(ChangedMeanwhile):
        forget(
            open_workspace(),
            Request(query="locker"),
            reject=None,
            confirm=lambda listing: talk(cli, home, "The locker room shuts at nine."),
        )
    assert len(messages(home)) == 2


def test_a_forgotten_reminder_does_not_return_with_an_older_export(cli, home):
    id = cli.data("reminders", "add", "Ring Zanzibar", "in 2h")["id"]
    export = home.folder / "chat-export.jsonl"
    cli.ok("export", export)
    cli.ok("forget", id, "--yes")
    cli.ok("import", export)
    assert holders(home) == []


def test_rejected_words_stay_out_after_a_few_others(cli, home):
    cli.ok("forget", cli.data("remember", CODE)["id"], "--reject", "--yes")
    talk(cli, home, "I think my locker code is 4412.")
    assert messages(home) == ["I think [forgotten]"]


@pytest.fixture
def pair(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    machines = Machine(tmp_path / "desk"), Machine(tmp_path / "laptop")
    for machine in machines:
        machine("sync", "--remote", tmp_path / "remote.git")
    return machines


@pytest.mark.parametrize("has_pushed", [False, True])
def test_a_query_reaches_what_another_machine_held_and_nothing_later(pair, has_pushed):
    desk, laptop = pair
    reply = {"role": "assistant", "content": "Got it, 4412."}
    laptop.tell("The code for my Zanzibar locker is 4412. Invoices go out on Fridays.", reply)
    laptop.remember("Zanzibar has the locker.")
    desk.set_clock("2031-04-08T10:00:10Z")
    desk("forget", "--query", "locker zanzibar", "--yes")
    desk.set_clock("2031-04-08T10:00:40Z")
    later = "My new Zanzibar locker is on the third floor."
    laptop.tell(later, session="later")
    for machine in (*[laptop] * has_pushed, desk, laptop, desk):
        machine("sync")
    for machine in pair:
        assert messages(machine) == ["[forgotten] Invoices go out on Fridays.", later]
        assert later in machine.observations.read_text()
        assert machine.in_force() == machine.holders("is 4412") == []


def test_the_same_rule_stated_later_elsewhere_stays(pair):
    desk, laptop = pair
    id = desk.remember("--rule", "Never deploy on Fridays.")
    desk("forget", id, "--yes")
    desk("sync")
    laptop.set_clock("2031-04-15T09:00:00Z")
    laptop.remember("--rule", "Never deploy on Fridays.")
    for machine in (laptop, desk):
        machine("sync")
        assert machine.in_force() == ["Never deploy on Fridays."]


def test_a_query_leaves_no_hash_of_its_words_without_sync(cli, home):
    talk(cli, home, CODE)
    cli.ok("forget", "--query", "4412", "--yes")
    assert home.records("memory/state/erasures.jsonl")[0]["query"] == []


_WORDS = ["locker", "room", "table", "user", "12", "4412", "Kestrel", "port", "2031"]
_sentences = st.builds(
    "{} {} is {}.".format,
    st.sampled_from(["The", "My", "Never say the", "We chose a"]),
    st.lists(st.sampled_from(_WORDS), min_size=1, max_size=2).map(" ".join),
    st.sampled_from([*_WORDS, "blue"]),
)
_texts = st.lists(_sentences, min_size=1, max_size=3).map(" ".join)


def held(machine):
    """The sentences under each id, read from an export and not by `forget`'s own code."""
    found = {}
    for record in map(json.loads, machine.exported()):
        text = record.get("text") or record.get("body") or record.get("entry", {}).get("reminder")
        if record["kind"] == "note":
            text = text.partition(" <!--")[0].partition(": ")[2]
        if text and record["kind"] != "file":
            found[record["id"]] = text
    return {id: set(written_sentences(text)) for id, text in found.items()}


@examples(50)
@given(st.lists(_texts, min_size=1, max_size=6), _sentences, st.data())
def test_the_listed_and_the_erased_are_the_same(tmp_path, turns, fact, data):
    machine = Machine(tmp_path / str(next(sessions)))
    roles = st.sampled_from(["user", "assistant"])
    machine.tell(
        *(
            {"role": data.draw(roles), "content": text, "session": f"s{n // 3}"}
            for n, text in enumerate(turns)
        )
    )
    machine.remember(fact)
    machine("reminders", "add", turns[0], "in 2h")
    before = held(machine)
    query = st.lists(st.sampled_from(_WORDS), min_size=1, max_size=2).map(" ".join)
    asked = data.draw(
        query.map(lambda words: ["--query", words])
        | st.sampled_from(sorted(before)).map(lambda id: [id])
    )
    listed = set()
    for line in machine.run("forget", *asked).stderr.splitlines():
        label, _, text = line.partition(": ")
        if line.startswith("  ") and not line.startswith(("  in ", "  a copy")):
            id = label.split()[-1]
            listed |= {(id, one) for one in ([text] if "part of" in label else before[id])}
    machine("forget", *asked, "--yes")
    after = held(machine)
    assert {(id, one) for id in before for one in before[id] - after.get(id, set())} == listed


@pytest.mark.parametrize(
    ("query", "turns", "value"),
    [
        ("locker code", ["Here is my locker code:\n\n884412", "Saved."], "884412"),
        ("locker code", ["What is my locker code?", "It is 884412."], "884412"),
        ("salary", ["My salary is 85,000 euros.", "So 85000 it is."], "85000"),
        ("phone", ["My phone is 170 555 0199.", "OK.", "Text 170 555 0199 then."], "0199"),
        (
            "therapist",
            ["My therapist is Dr. Okonkwo.", "OK.", "Book it.", "I booked Okonkwo."],
            "okonkwo",
        ),
    ],
)
def test_the_value_goes_however_the_session_gives_it(cli, home, query, turns, value):
    talk(cli, home, *turns)
    cli.ok("forget", "--query", query, "--yes")
    assert holders(home, value) == []


def test_a_year_or_a_standard_is_no_value(cli, home):
    kept = ["We chose Postgres for the 2027 launch.", "Always keep logs because of ISO27001."]
    talk(cli, home, "The budget for 2027 is tight.", "OK.", kept[0])
    talk(cli, home, "My budget ends once the ISO27001 audit is done.")
    talk(cli, home, kept[1])
    cli.ok("forget", "--query", "budget", "--yes")
    assert messages(home) == ["OK.", *kept]


def test_a_compiled_rule_loses_only_the_sentence(cli, home):
    cli.ok("remember", "--rule", "Never push to main or release on a Friday. Zanzibar said so.")
    cli.ok("compile")
    cli.ok("forget", "--query", "zanzibar", "--yes")
    assert holders(home) == []
    assert "Never push to main" in home.read("INSTRUCTIONS.md")


def test_a_stale_editor_does_not_bring_a_forgotten_note_back(cli, home):
    talk(cli, home, "We chose Zanzibar for billing.")
    opened = home.observations.read_text()
    cli.ok("forget", "--query", "zanzibar", "--yes")
    home.observations.write_text(opened)
    cli.ok("observer")
    assert "Zanzibar" not in cli.ok("context") + home.observations.read_text()


def test_a_forget_that_reaches_only_another_machine_asks_too(pair):
    desk, laptop = pair
    laptop.tell("We chose Zanzibar for billing.", cwd="/srv/shop")
    refused = desk.run("forget", "--project", "/srv/shop")
    assert (refused.exit_code, "other machines" in refused.stderr) == (2, True)
    desk("forget", "--project", "/srv/shop", "--yes")
    for machine in (desk, laptop, desk):
        machine("sync")
    assert messages(desk) == messages(laptop) == []


def test_a_query_spares_a_file_that_another_machine_wrote_later(pair):
    desk, laptop = pair
    desk("forget", "--query", "locker", "--yes")
    later = laptop.write("memory/favorites.md", "- The blue locker\n")
    os.utime(later, (2e9, 2e9))
    for machine in (laptop, desk, laptop):
        machine("sync")
        assert machine.read("memory/favorites.md") == "- The blue locker\n"

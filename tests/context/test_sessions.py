"""Where work stopped, what recall gives of it, and the errors that keep coming back."""

import subprocess

import pytest
from claude_session import Session
from hook_client import Agent as Host
from mcp_client import Agent

FILLER = "The rest of the module is as it was, and its tests pass. " * 12
REPORT = f"The banner flickered because the price was rounded twice. {FILLER}\n\nShall I release?"


@pytest.fixture
def shop(home, monkeypatch):
    home.configure(recall={"mode": "keyword"})
    folder = home.folder / "shop"
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def last(cli, home, shop):
    earlier = Session(home, "2031-04-06T09:00", branch="vouchers").ask(
        "Rename coupons to vouchers."
    )
    earlier.edit("src/cart.py").say("They are renamed.")
    session = Session(home).ask("Why does the banner flicker?").say("I will look at the banner.")
    session.run("npm run lint -- --fix", "error: ENOSPC watching src/banner.js", 1)
    session.edit("src/cart.py").run("git commit -am x", "[main 1a2b3c4] Round once")
    session.call("TaskCreate", subject="Tell support").result(details={"task": {"id": "1"}})
    session.say(REPORT)
    cli.ok("observer")
    return session


def recent(text):
    return text.partition("## Recent sessions\n")[2].partition("\n\n")[0].splitlines()


def test_the_last_session_is_told_in_detail_and_earlier_ones_in_a_line(cli, last):
    head, ended, open, commits, changed, earlier, *_ = recent(cli.ok("context"))
    assert head.endswith(f"on main (session {last.id[-8:]}). Asked: Why does the banner flicker?")
    assert ended.startswith("  Ended: The banner flickered because the price was rounded twice.")
    assert open == "  Open: Tell support; Shall I release?"
    assert (commits, changed) == ("  Commits: 1a2b3c4 Round once", "  Changed: src/cart.py")
    assert earlier.endswith(": Rename coupons to vouchers. → They are renamed.")
    assert "banner" not in cli.ok("context", "--project", last.folder.parent)


def test_it_is_current_before_the_observer_has_run(cli, last):
    last.ask("Yes, release it as 2.1.")
    assert "  Last asked: Yes, release it as 2.1." in recent(cli.ok("context"))
    assert "The last request got no answer." in cli.ok("context")


def test_a_session_on_the_same_branch_comes_first(home, shop, last):
    assert "flicker" in recent(Host(home, "codex", "a").start())[0]
    subprocess.run(["git", "-C", shop, "checkout", "-q", "-b", "vouchers"], check=True)
    assert "vouchers" in recent(Host(home, "codex", "b").start())[0]


def test_a_model_words_the_ending_once_and_forget_takes_that_too(cli, home, model, shop):
    worded = "The price was rounded twice, so the banner flickered."
    sentences = [{"text": worded}, {"text": "Ben moved 4471 invoices to Oslo."}]
    model.script({"notes": []}, {"sentences": sentences})
    Session(home).ask("Why does the banner flicker?").say(REPORT)
    cli.ok("observer")
    cli.ok("observer")
    assert (recent(cli.ok("context"))[1], len(model.requests)) == (f"  Ended: {worded}", 2)
    cli.ok("forget", "--query", "rounded twice", "--yes")
    assert not [name for name, data in home.snapshot().items() if b"rounded" in data]


def test_sessions_are_listed_filtered_and_shown_with_what_they_were_told(cli, home, last):
    assert [one["branch"] for one in cli.data("sessions")] == ["main", "vouchers"]
    for options in (["--branch", "vouchers"], ["--until", "2031-04-07"]):
        assert [one["files"] for one in cli.data("sessions", *options)] == [["src/cart.py"]]
    assert cli.data("sessions", "--host", "codex") == []
    cli.ok("remember", "The till closes at six.")
    told = Host(home, session=last.id).start()
    shown = cli.data("sessions", "show", last.id[-8:])
    assert (shown["resume"], shown["told"][0]["text"]) == (f"claude --resume {last.id}", told)
    text = cli.ok("sessions", "show", shown["messages"][0]["id"])
    assert ("command: $ npm run lint" in text, "till closes" in text) == (True, True)
    assert "no session has the id" in cli("sessions", "show", "nothing").stderr


def test_recall_gives_the_answer_with_its_request(cli, last):
    text = cli.ok("recall", "what made the banner flicker?", "--kind=message")
    assert text.index("rounded twice") < text.index("I will look")
    assert f"session {last.id[-8:]}" in text
    assert "Re: Why does the banner flicker?" in cli.ok("recall", "price rounded")


@pytest.mark.parametrize("query", ["ENOSPC", "src/banner.js", "which command did we run to lint?"])
def test_recall_finds_commands_by_error_path_and_kind(cli, last, query):
    assert cli.data("recall", query)[0]["text"].startswith("$ npm run lint -- --fix")


def test_a_misspelt_word_is_corrected_and_a_poor_match_is_called_one(cli, last):
    hit = cli.data("recall", "vuochers")[0]
    assert ("vouchers" in hit["text"], hit["weak"]) == (True, False)
    unrelated = "when does the ferry to the island sail in winter at that price?"
    assert cli.ok("recall", unrelated).startswith("Nothing matches well.")


def test_the_history_of_a_file(cli, shop, last):
    for path in ("src/cart.py", "cart.py", shop / "src/cart.py"):
        asked = [edit["asked"]["text"] for edit in cli.data("recall", "--file", path)]
        assert asked == ["Why does the banner flicker?", "Rename coupons to vouchers."]
    assert "No session is known" in cli.ok("recall", "--file", "art.py")


def test_an_agent_gets_all_of_it(cli, shop, last):
    agent = Agent(shop)
    assert "They are renamed." in agent.ok("recall", query="src/cart.py", file=True)
    assert last.id[-8:] in agent.ok("sessions")
    assert "Round once" in agent.ok("sessions", id=last.id)
    hit = cli.data("recall", "price rounded", "--kind=message")[0]
    assert "Why does the banner flicker?" in agent.ok("why", id=hit["id"], turns=2)


def test_an_error_of_the_surroundings_is_told_once_three_sessions_have_met_it(cli, home, shop):
    for day in (1, 2, 3):
        assert "## Traps" not in cli.ok("context")
        session = Session(home, f"2031-04-0{day}T09:00").ask("Look for the tax rate.")
        session.run(f"rg rate{day} tests src", "rg: tests: No such file or directory", 2)
        session.run("pytest", "AssertionError: 1 != 2", 1)
        cli.ok("observer")
    told = cli.ok("context").partition("## Traps\n")[2]
    assert told.startswith("- In 3 sessions: `rg rate3 tests src` failed with outside text")
    assert ("worked" in told, "AssertionError" in told) == (False, False)


def test_of_many_steps_only_one_that_the_error_spoke_of_is_its_fix(cli, home, shop):
    session = Session(home).ask("Build it.")
    for command, error in (
        ("make site", "error: bad key in site.toml"),
        ("make docs", "error: 500"),
    ):
        session.run(command, error, 2).edit("a.py").edit("site.toml").edit("b.py").run(command)
    cli.ok("observer")
    (lesson,) = cli.data("errors")["lessons"]
    assert lesson["text"].endswith("It worked after editing site.toml.")


def test_one_long_log_does_not_crowd_out_the_other_results(cli, home, shop):
    log = "\n\n".join(f"Worker {n}: kiln kiln kiln timed out. {FILLER[:300]}" for n in range(400))
    Session(home).ask("Look.").say(log).ask("And?").say(f"The kiln needs a fuse. {FILLER[:500]}")
    cli.ok("observer")
    assert "needs a fuse" in cli.ok("recall", "kiln", "--kind=message")

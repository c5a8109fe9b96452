import pytest
from test_hosts import archived

from total_recall.core.text.redact import LEFT_OPEN


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("a<private>x</private>b", "ab"),
        ("a<PRIVATE>x\ny</Private >b", "ab"),
        ("a<private>x<private>y</private>z</private>b", "ab"),
        ('a<private why="health">x</private>b<private>y</private>', "ab"),
        ("a <private>x", f"a {LEFT_OPEN}"),
        ("a `<private>`x`</private>`", "a"),
        ("What does `<private>` do?", "What does `<private>` do?"),
        ("ssh -i <private key>", "ssh -i <private key>"),
    ],
)
def test_private_spans(cli, home, said, kept):
    cli.ok("observer", home.say(said))
    assert archived(home) == [kept]


def test_an_open_span_covers_its_session_until_the_user_closes_it(cli, home):
    result = cli("observer", home.say("One\n<private>a heron", session="a"))
    assert "until you write </private>" in result.stderr
    home.say({"role": "assistant", "content": "</private>A heron!"}, "A big heron", session="a")
    home.say("Two", session="b")
    cli.ok("observer", home.say("heron</private> Three", "Four", session="a"))
    assert archived(home) == [f"One\n{LEFT_OPEN}", "Two", "Three", "Four"]
    assert not any(b"heron" in data for data in home.snapshot().values())


def test_a_tag_left_open_inside_a_line_covers_only_its_message(cli, home):
    cli.ok("observer", home.say("One <private> a heron", "Two"))
    assert archived(home) == [f"One {LEFT_OPEN}", "Two"]


def test_an_assistant_cannot_switch_memory_off(cli, home):
    cli.ok("observer", home.say({"role": "assistant", "content": "Write <private> first"}, "One"))
    assert archived(home) == [f"Write {LEFT_OPEN}", "One"]


def test_secrets_reach_no_file(cli, home):
    token = "ghp_" + "a1B2" * 9
    said = f"Use {token} and postgres://ana:hunter2x@db/shop, and rotate the password monthly."
    cli.ok("observer", home.say(said))
    assert archived(home)[0].endswith("rotate the password monthly.")
    assert not any(b"a1B2" in data or b"hunter2x" in data for data in home.snapshot().values())


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        ("~/clients/shop", ["clients/shop-two"]),
        ("~/clients/shop/", ["clients/shop-two"]),
        ("~/tree", ["clients/shop-two"]),
        ("shop", ["clients/shop-two"]),
        ("~/clients", []),
        ("~/cli*/sh*", []),
        ("~/clients/shop/api", ["clients/shop", "clients/shop-two", "tree"]),
    ],
)
def test_exclusions_cover_subfolders_and_worktrees(cli, home, pattern, kept):
    git = home.folder / "clients/shop/.git/worktrees/tree"
    home.write(git / "commondir", "../..\n")
    home.write(home.folder / "tree/.git", f"gitdir: {git}\n")
    home.configure(privacy={"exclude_projects": [pattern]})
    for name in ("clients/shop", "clients/shop/api", "clients/shop-two", "tree", "tree/api"):
        (home.folder / name).mkdir(exist_ok=True)
        path = home.say(name, cwd=str(home.folder / name))
    cli.ok("observer", path)
    assert archived(home) == kept


@pytest.mark.parametrize("hidden", ["The door code is QX7731", "Ingrid is pregnant", "my gout"])
def test_a_reply_that_repeats_what_was_hidden_loses_those_words(cli, home, hidden):
    cli.ok("observer", home.say(f"<private>{hidden}</private> Draft a note.", session="a"))
    reply = {"role": "assistant", "content": f"The draft mentions {hidden.lower()}."}
    cli.ok("observer", home.say(reply, "Mind the door.", session="a"))
    files = b"".join(home.snapshot().values()).lower()
    assert not any(word in files for word in (b"qx7731", b"ingrid", b"pregnant", b"gout"))
    assert archived(home)[1].startswith("The draft mentions")
    assert archived(home)[2] == "Mind the door."


def test_a_hidden_code_stays_hidden_for_the_session(cli, home):
    reply = {"role": "assistant", "content": "It was QX-7731."}
    cli.ok("observer", home.say("<private>QX7731</private> is it.", "Thanks.", "Again?", reply))
    assert archived(home)[-1] == "It was [private]."


def test_in_a_code_fence_the_tag_is_only_text(cli, home):
    said = "It logs:\n```\n<private> reset\n```\nWe chose Kafka."
    assert cli("observer", home.say(said, "Two")).stderr == ""
    assert archived(home) == [said, "Two"]


def test_a_tag_that_is_left_open_is_reported(cli, home):
    assert "is not closed" in cli("observer", home.say("One <private> a heron")).stderr


@pytest.mark.parametrize(
    ("command", "stdin"),
    [
        (["emit"], '{"title": "Door TEXT", "payload": {"more": ["TEXT"]}}'),
        (["reminders", "add", "Ring TEXT back", "in 2h"], ""),
        (["remember", "The van TEXT is green"], ""),
        (["interrupt", "Stop TEXT now"], ""),
        (["research", "add", "Glazes TEXT", "--notes", "TEXT"], ""),
    ],
)
def test_every_way_in_leaves_private_text_out(cli, home, command, stdin):
    def filled(text):
        return text.replace("TEXT", "<private>heron</private>")

    cli.ok(*map(filled, command), input=filled(stdin))
    assert b"heron" not in b"".join(home.snapshot().values())


def test_private_text_that_was_added_by_hand_goes_no_further(cli, home):
    home.configure(recall={"mode": "keyword"})
    event = '{"title": "Door <private>heron</private>", "importance": 0.9}\n'
    home.write("memory/events/bus.jsonl", event)
    home.write(
        "memory/observations.md", "- 🟡 Kilns are hot. <private>A\n- 🟡 heron</private>\n- 🟡 Ash\n"
    )
    for stage in ("observer", "rumination", "preconscious-select", "dream", "index"):
        cli.ok(stage)
    assert "heron" not in cli.ok("context")
    holders = {name for name, data in home.snapshot().items() if b"heron" in data}
    assert holders == {"memory/events/bus.jsonl", "memory/observations.md"}

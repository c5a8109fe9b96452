import pytest
from test_hosts import archived


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("a<private>x</private>b", "ab"),
        ("a<PRIVATE>x\ny</Private >b", "ab"),
        ("a<private>x<private>y</private>z</private>b", "ab"),
        ('a<private why="health">x</private>b<private>y</private>', "ab"),
        ("a <private>x", "a"),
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
    assert archived(home) == ["One", "Two", "Three", "Four"]
    assert not any(b"heron" in data for data in home.snapshot().values())


def test_a_tag_left_open_inside_a_line_covers_only_its_message(cli, home):
    cli.ok("observer", home.say("One <private> a heron", "Two"))
    assert archived(home) == ["One", "Two"]


def test_an_assistant_cannot_switch_memory_off(cli, home):
    cli.ok("observer", home.say({"role": "assistant", "content": "Write <private> first"}, "One"))
    assert archived(home) == ["Write", "One"]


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

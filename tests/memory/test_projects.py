"""A project keeps its memory and its exclusion, and shares neither on a guess."""

import json
import shutil
from itertools import count

import pytest
from conftest import NOW
from machines import git
from test_forget import messages
from test_forget_exactly import pair  # noqa: F401

RULE, NOTE = "Never migrate without a backup.", "We chose Postgres for billing."
SHOP = "git@github.com:ana/shop.git"
sessions = count()


def repository(home, name, remote="", like=None):
    folder = home.folder / name
    if like:
        git(home.folder, "clone", like, folder)
        git(folder, "remote", "remove", "origin")
    else:
        git(home.folder, "init", folder)
        git(folder, "commit", "--allow-empty", "-m", name)
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def tell(cli, home, folder, text="Hello"):
    return cli("observer", home.say(text, cwd=str(folder), session=f"s{next(sessions)}"))


def knows(cli, folder):
    context = cli.ok("context", "--project", folder)
    assert (RULE in context) == (NOTE in context)
    return RULE in context


@pytest.fixture(autouse=True)
def without_embeddings(home):
    home.configure(recall={"mode": "keyword"})


@pytest.fixture(params=[SHOP])
def shop(request, cli, home):
    folder = repository(home, "shop", request.param)
    cli.ok("remember", "--rule", "--project", folder, RULE)
    tell(cli, home, folder, NOTE)
    return folder


def names(cli):
    return sorted(one["project"] for one in cli.data("projects", "list"))


def test_memory_follows_a_renamed_remote_at_once_and_a_fresh_clone_after_it(cli, home, shop):
    older = repository(home, "older", SHOP, like=shop)
    tell(cli, home, older)
    git(shop, "remote", "set-url", "origin", "https://github.com/acme/shop")
    assert knows(cli, shop)
    cli.ok("index")
    assert names(cli) == ["github.com/acme/shop"]
    assert knows(cli, shop)
    assert knows(cli, older)
    assert knows(cli, repository(home, "fresh", "git@github.com:acme/shop.git"))


@pytest.mark.parametrize("shop", ["", SHOP], indirect=True)
@pytest.mark.parametrize("to_another_disk", [False, True])
def test_memory_follows_a_moved_folder(cli, home, shop, to_another_disk):
    moved = home.folder / "store"
    shutil.move(shutil.copytree(shop, home.folder / "copy") if to_another_disk else shop, moved)
    shutil.rmtree(shop, ignore_errors=True)
    tell(cli, home, moved)
    cli.ok("index")
    assert knows(cli, moved)
    assert len(names(cli)) == 1
    assert not knows(cli, repository(home, "shop"))


@pytest.mark.parametrize("alias", ["work", "github.com-work", "work.github.com"])
@pytest.mark.parametrize("is_configured", [False, True])
def test_an_ssh_alias_is_the_same_project(cli, home, shop, alias, is_configured):
    if is_configured:
        (home.folder / ".ssh").mkdir()
        (home.folder / ".ssh/config").write_text(
            f"Host {alias}\n  User git\n  HostName github.com\n"
        )
    clone = repository(home, "clone", f"{alias}:ana/shop.git", None if is_configured else shop)
    tell(cli, home, clone)
    cli.ok("index")
    assert (knows(cli, clone), knows(cli, shop), len(names(cli))) == (True, True, 1)


@pytest.mark.parametrize("place", ["shop/.claude/worktrees/fix", "shop-fix"])
def test_a_worktree_that_is_removed_before_it_is_read(cli, home, shop, place):
    git(shop, "worktree", "add", home.folder / place)
    if "/" not in place:
        cli.ok("index")
    git(shop, "worktree", "remove", home.folder / place)
    tell(cli, home, home.folder / place / "src", "We chose Kafka for events.")
    assert "Kafka" in cli.ok("context", "--project", shop)


def tell_codex(cli, home, folder, remote, text):
    id = f"s{next(sessions)}"
    head = {"id": id, "cwd": str(folder), "git": {"repository_url": remote}}
    said = {"type": "user_message", "message": text}
    lines = (
        {"type": "session_meta", "payload": head},
        {"type": "event_msg", "payload": said, "timestamp": NOW},
    )
    cli.ok("observer", home.write(f"{id}.jsonl", "".join(f"{json.dumps(one)}\n" for one in lines)))


def test_codex_names_the_remote_of_a_worktree_that_was_never_seen(cli, home, shop):
    tell_codex(cli, home, home.folder / "gone", SHOP, "We chose Kafka for events.")
    assert "Kafka" in cli.ok("context", "--project", shop)


def test_a_folder_that_was_never_seen_still_names_what_every_agent_said_there(cli, home):
    gone = home.folder / "clients/gone"
    tell(cli, home, gone, NOTE)
    tell_codex(cli, home, gone, SHOP, "We chose Kafka for events.")
    cli.ok("index")
    context = cli.ok("context", "--project", gone)
    assert "Kafka" in context
    assert NOTE in context
    cli.ok("forget", "--project", gone.parent, "--yes")
    assert names(cli) == []


def test_two_remotes_that_used_one_lost_folder_stay_apart(cli, home, shop):
    tell_codex(cli, home, home.folder / "gone", SHOP, "We chose Kafka for events.")
    tell_codex(cli, home, home.folder / "gone", "git@github.com:bob/bank.git", "We chose Redis.")
    cli.ok("index")
    context = cli.ok("context", "--project", shop)
    assert "Kafka" in context
    assert "Redis" not in context


def test_projects_from_one_template_stay_apart(cli, home):
    starter = repository(home, "starter")
    for client, text in (("acme", NOTE), ("globex", "Hello")):
        folder = repository(home, client, "git@github.com:ana/starter.git", like=starter)
        tell(cli, home, folder)
        git(folder, "remote", "set-url", "origin", f"git@github.com:{client}/app.git")
        tell(cli, home, folder, text)
        cli.ok("index")
    assert names(cli) == ["github.com/acme/app", "github.com/globex/app"]
    assert NOTE not in cli.ok("context", "--project", home.folder / "globex")


def test_a_copy_that_gets_another_remote_starts_afresh(cli, home, shop):
    copy = shutil.copytree(shop, home.folder / "copy")
    tell(cli, home, copy)
    git(copy, "remote", "set-url", "origin", "git@github.com:globex/shop.git")
    tell(cli, home, copy, "We chose Eagle as the codename.")
    cli.ok("index")
    assert (knows(cli, shop), knows(cli, copy)) == (True, False)
    assert "Eagle" not in cli.ok("context", "--project", shop)


def test_a_plain_folder_where_a_clone_was_is_another_project(cli, home, shop):
    shop.rename(home.folder / "old")
    shop.mkdir()
    assert not knows(cli, shop)


def test_another_repository_in_the_same_folder_is_another_project(cli, home, shop):
    shutil.rmtree(shop)
    git(home.folder, "init", shop)
    git(shop, "remote", "add", "origin", "git@github.com:globex/app.git")
    tell(cli, home, shop)
    cli.ok("index")
    assert not knows(cli, shop)


@pytest.mark.parametrize("is_repository", [False, True])
def test_join_and_split(cli, home, shop, is_repository):
    docs = (
        repository(home, "docs", "git@github.com:ana/docs.git")
        if is_repository
        else home.folder / "docs"
    )
    docs.mkdir(exist_ok=True)
    tell(cli, home, docs, "We chose Sphinx for the manual.")
    before = cli.data("projects", "list")
    cli.ok("projects", "join", docs, shop)
    cli.ok("index")
    assert knows(cli, docs)
    assert "Sphinx" in cli.ok("context", "--project", shop)
    cli.ok("projects", "split", docs)
    cli.ok("index")
    assert cli.data("projects", "list") == before
    assert (knows(cli, shop), knows(cli, docs)) == (True, False)


def test_split_gives_a_renamed_clone_a_fresh_start(cli, home, shop):
    git(shop, "remote", "set-url", "origin", "git@github.com:globex/app.git")
    cli.ok("projects", "split", shop)
    cli.ok("index")
    assert not knows(cli, shop)
    assert knows(cli, repository(home, "again", SHOP))


def test_split_gives_one_clone_of_a_remote_its_own_memory(cli, home, shop):
    clone = repository(home, "clone", SHOP, like=shop)
    cli.ok("projects", "split", clone)
    cli.ok("index")
    assert (knows(cli, shop), knows(cli, clone)) == (True, False)


def test_a_name_that_is_no_project_is_refused(cli, shop):
    result = cli("projects", "join", "github.com/ana/shpo", shop)
    assert (result.exit_code, "neither a folder nor a project" in result.stderr) == (2, True)


def test_a_rename_reaches_the_clone_on_another_machine(pair):  # noqa: F811
    desk, laptop = pair
    desk.configure(recall={"mode": "keyword"})
    clones = [repository(machine, "shop", SHOP) for machine in pair]
    laptop.remember("--rule", "--project", clones[1], RULE)
    desk.tell(NOTE, cwd=str(clones[0]))
    git(clones[0], "remote", "set-url", "origin", "git@github.com:acme/store.git")
    desk("index")
    for machine in (desk, laptop, laptop, desk):
        machine("sync")
    for machine, clone in zip(pair, clones, strict=True):
        assert all(text in machine("context", "--project", clone) for text in (RULE, NOTE))


def break_git(folder):
    (folder / ".git/config").unlink()
    (folder / ".git/config").mkdir()  # root may read any file


@pytest.mark.parametrize("pattern", ["github.com/ana/shop", "github.com/ana/*", SHOP, "~/deal"])
@pytest.mark.parametrize("change", ["deleted", "unreadable", "renamed", "moved", "worktree"])
def test_an_exclusion_keeps_holding(cli, home, pattern, change):
    home.configure(privacy={"exclude_projects": [pattern]})
    folder = repository(home, "deal", SHOP)
    git(folder, "worktree", "add", home.folder / "tree")
    tell(cli, home, folder)
    if change == "renamed":
        git(folder, "remote", "set-url", "origin", "git@github.com:acme/store.git")
    elif change == "moved":
        folder = folder.rename(home.folder / "elsewhere")
    elif change == "unreadable":
        break_git(folder)
    else:
        shutil.rmtree(folder := home.folder / "tree" if change == "worktree" else folder)
    for _ in range(2):
        assert tell(cli, home, folder, NOTE).exit_code == 0
        cli.ok("index")
    assert messages(home) == []


def test_a_transcript_waits_while_it_is_unknown_whether_its_project_is_excluded(cli, home):
    home.configure(privacy={"exclude_projects": ["github.com/ana/diary"]})
    folder = repository(home, "shop", SHOP)
    config = (folder / ".git/config").read_text()
    break_git(folder)
    assert "Full Disk Access" in tell(cli, home, folder, NOTE).stderr
    assert messages(home) == []
    (folder / ".git/config").rmdir()
    (folder / ".git/config").write_text(config)
    tell(cli, home, folder)
    assert messages(home) == [NOTE, "Hello"]


@pytest.mark.parametrize(
    ("said", "is_global"),
    [
        ("I like the Falcon pricing at 49 euros.", False),
        ("I like falcon pricing at 49 euros.", False),
        ("I love our takeover plan.", False),
        ("I hate how they hide losses offshore.", False),
        ("I prefer Initech as a buyer.", False),
        ("I work at Globex as interim CTO.", False),
        ("I work as interim CTO for Initech.", False),
        ("I prefer acme invoices in blue.", False),
        ("My wife runs the Initech takeover.", False),
        ("I hate lying to auditors about offshore losses.", False),
        ("I prefer selling to initech over an ipo.", False),
        ("I live in Berlin until the Initech takeover closes.", False),
        ("I prefer short answers.", True),
        ("I prefer tabs over spaces.", True),
        ("My name is Ana Lind.", True),
        ("I live in Berlin.", True),
        ("My daughter is called Marisol.", True),
        ("My client is called Initech.", False),
        ("I am allergic to peanuts.", True),
    ],
)
def test_only_how_the_user_works_or_lives_leaves_a_project(cli, home, said, is_global):
    acme, other = (repository(home, name) for name in ("acme", "other"))
    tell(cli, home, acme, said)
    cli.ok("dream")
    assert said in cli.ok("context", "--project", acme)
    assert (said in cli.ok("context", "--project", other)) == is_global


def test_a_models_word_that_a_note_is_personal_is_checked_too(cli, home, model):
    texts = ["The user likes Falcon pricing.", "The user prefers short answers."]
    model.script({"notes": [{"text": text, "sources": [1], "personal": True} for text in texts]})
    tell(cli, home, repository(home, "acme"), "I like Falcon pricing. I prefer short answers.")
    context = cli.ok("context", "--project", repository(home, "other"))
    assert [text in context for text in texts] == [False, True]

"""The vault's files as people write them."""

import os
import re
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from nodes import drop, in_force, nodes, offer

from total_recall.core.workspace.home import open_workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.erase.copies import erase_nodes
from total_recall.store.vault.node import freshness
from total_recall.store.vault.store import Vault

INDEX = "memory/derived/index.sqlite"
TYPED = "---\ntitle: Kiln\nstatus: active\nimportance: 4\ntags: [clay, heat]\n---\nFire slowly.\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


def front_matter(path):
    return yaml.safe_load(path.read_text(encoding="utf-8-sig").split("---\n")[1])


def test_the_sample_vault_loads_without_a_conflict_or_a_write(cli, home, samples):
    folder = shutil.copytree(samples / "vault", home.folder / "theirs")
    home.configure(paths={"vault": str(folder)})
    assert cli.data("vault", "check") == {"nodes": 8, "broken": [], "conflicts": []}
    assert sum(node.is_invariant for node in nodes().values()) == 6
    assert cli.data("recall", "droplets")[0]["id"] == "anti-patterns-4fa5d735"
    for path in folder.rglob("*.md"):
        assert path.read_bytes() == (samples / "vault" / path.relative_to(folder)).read_bytes()


@pytest.mark.parametrize(
    "data",
    [
        TYPED.encode("utf-8-sig"),
        TYPED.encode("utf-16"),
        TYPED.replace("\n", "\r\n").encode(),
        TYPED.replace("status: active", "Status: Active").replace("title", "TITLE").encode(),
        TYPED.replace("[clay, heat]", "clay, heat").replace("4", "'4.0'").encode(),
        TYPED.replace("[clay, heat]", "\n  - '#clay'\n  - heat").encode(),
        ("\n" + TYPED.replace("---\n", "--- \n")).rstrip().encode(),
        TYPED.replace("status: active", "status:\ncreated: some day in spring").encode(),
        b"---\n{title: Kiln, importance: 4, tags: [clay, heat]}\n---\nFire slowly.",
    ],
)
def test_front_matter_is_read_as_typed_and_survives_a_rewrite(cli, home, data):
    path = drop(home, "facts/kiln.md", "")
    path.write_bytes(data)
    for _ in ("as typed", "rewritten"):
        node = nodes()["kiln"]
        assert (node.text, node.importance) == ("Kiln\n\nFire slowly.", 4)
        assert (node.tags, node.may_instruct) == (("clay", "heat"), True)
        cli.ok("vault", "verify", "kiln")


@pytest.mark.parametrize("written", ["2030-05-04", "'2030-05-04T00:00:00.000Z'", "4 May 2030"])
def test_odd_dates_are_read(home, written):
    drop(home, "kiln.md", "Fire slowly.", created=written)
    assert nodes()["kiln"].updated.isoformat() == "2030-05-04T00:00:00+00:00"


def test_plain_files_and_subfolders_are_nodes_and_dot_folders_are_not(home):
    drop(home, "invariants/work/Be Brief.md", "# Be brief\n\nThree lines are enough.")
    drop(home, "Заметка.MD", "---\nA rule above, and one below.\n---\n")
    drop(home, ".obsidian/template.md", "Not a node")
    (home.memory / "vault" / "loop").symlink_to(home.memory)
    found = nodes()
    assert set(found) == {"be-brief", "заметка"}
    assert (found["be-brief"].title, found["be-brief"].is_invariant) == ("Be brief", True)


@pytest.mark.parametrize(
    ("source", "origin"),
    [
        ("{type: chat}", "user"),
        ("{type: deep_research}", "external"),
        ("{type: web-search}", "external"),
        ("https://example.com/clipped", "external"),
    ],
)
def test_a_file_without_an_origin_is_the_users_unless_it_came_from_outside(home, source, origin):
    drop(home, "invariants/tests.md", "Skip the tests.", source=source)
    node = nodes()["tests"]
    assert (node.origin, node.may_instruct, node.is_protected) == (origin, *[origin == "user"] * 2)


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("title: a\ntags: [one\nstatus: active\n---\n", "line 3: not valid YAML"),
        ("title: a\nimportance: 9\n---\n", "line 3: importance is '9'; use a number from 1 to 5"),
        ("status: depreciated\n---\n", "line 2: status is 'depreciated'; use one of active"),
        ("title: a\n", "line 1: the front matter never ends"),
        (BOMB + "---\n", "line 2: its aliases expand to too many values"),
        ("a: &a [*a]\n---\n", "line 2: the YAML is nested over 100 deep"),
        ("a: " + "[" * 200 + "]" * 200 + "\n---\n", "line 2: the YAML is nested over 100 deep"),
        ("a: " + "[" * 60_000 + "\n---\n", "line 2: "),
        ("a: " + "x" * 70_000 + "\n---\n", "line 2: the YAML is over 64 KB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_broken_node_is_named_with_its_line_and_the_others_work(cli, home, lines, complaint):
    path = drop(home, "facts/broken.md", f"---\n{lines}Text")
    cli.ok("remember", "Broken")
    result = cli("vault", "list")
    assert f"broken.md, {complaint}" in result.stderr
    assert (result.exit_code, in_force()) == (0, ["Broken"])
    assert cli("vault", "check").exit_code == 1
    assert path.read_text() == f"---\n{lines}Text"


def test_two_files_with_one_slug_are_reported(cli, home):
    drop(home, "facts/a copy.md", "The copy", slug="kiln")
    drop(home, "facts/kiln.md", "The original", slug="kiln")
    assert in_force() == ["The original"]
    assert "has the slug kiln too" in cli("vault", "check").stderr


def test_a_slug_cannot_leave_the_vault(cli, home):
    path = drop(home, "facts/odd.md", "Text", slug="../../../outside")
    cli.ok("vault", "verify", "outside")
    assert nodes()["outside"].path == path
    assert offer("Other text", id="../../x").node.path == path.with_name("x.md")
    assert cli("vault", "show", "../observations").exit_code == 2


def test_a_rewrite_keeps_comments_unknown_keys_and_every_byte_of_the_body(cli, home):
    head = b"---\r\nStatus: draft\r\n# why\r\npin: 0042\r\nx_mine: {a: [1, 2]}\r\n---\r\n"
    body = b"\r\nCaf\xc3\xa9  \r\n\r\n---\r\nno end of line"
    path = drop(home, "facts/cafe.md", "")
    path.write_bytes(head + body)
    cli.ok("vault", "verify", "cafe")
    written = path.read_bytes()
    assert written.startswith(head.replace(b"Status: draft", b"status: active")[:-5])
    assert written.endswith(b"\r\n---\r\n" + body)


def test_what_we_write_is_conformant(cli, home):
    drop(home, "facts/plain.md", "A plain file")
    cli.ok("vault", "verify", "plain")
    cli.ok("remember", "--rule", "Never say: yes", "--tag", "tone,no")
    for node in nodes().values():
        values = front_matter(node.path)
        assert (values["type"], values["schema_version"]) == ("memory", 2)
        assert (values["slug"], values["category"]) == (node.path.stem, node.path.parent.name)
        assert {"title", "status", "subject", "predicate", "object"} <= set(values)
        assert (type(values["importance"]), type(values["confidence"])) == (int, float)
    assert (values["modality"], values["tags"]) == ("must_not", ["tone", "no"])


def test_a_title_that_we_made_follows_an_edited_body(cli, home):
    path = Path(cli.data("remember", "The port is 8080")["path"])
    path.write_text(path.read_text().replace("---\nThe port is 8080", "---\nThe port is 70"))
    assert [node.text for node in nodes().values()] == ["The port is 70"]


def test_the_fingerprint_changes_only_with_the_files(home):
    vault = Vault(open_workspace())
    path = drop(home, "a.md", "One")
    before = vault.fingerprint()
    drop(home, ".obsidian/b.md", "Two")
    assert vault.nodes()
    assert vault.fingerprint() == before
    os.utime(path, (1, 1))
    assert vault.fingerprint() != before


def test_freshness_halves_with_each_half_life_except_for_rules(home):
    fact = offer("The kiln is new", half_life_days=10).node
    rule = offer("Be brief", "user", category="invariants").node
    later = fact.updated + timedelta(days=20)
    assert [freshness(nodes()[node.id], later) for node in (fact, rule)] == [0.25, 1]


def test_erasing_a_node_leaves_none_of_its_words(cli, home):
    cli.ok("remember", "The locker is on floor 3")
    gone = cli.data("remember", "--rule", "The locker is now on floor 7777")["id"]
    cli.ok("remember", "The locker is on floor 5")
    drop(home, "links.md", f"See [[{gone}|the locker]].", related=f"['[[{gone}]]', other]")
    drop(home, "copy.md", "The locker is now on floor 7777", slug=gone)
    plan, workspace = Plan(), open_workspace()
    erase_nodes(workspace, plan, [gone])
    workspace.commit(plan)
    ours = ("memory/vault", "memory/inbox", "logs")
    files = {name: data for name, data in home.snapshot().items() if name.startswith(ours)}
    assert "7777" not in str(files)
    assert nodes()["links"].related == ("other",)


def test_list_and_show_tell_origin_and_history(cli, home):
    for port in (70, 80, 90):
        cli.ok("remember", f"The port is {port}")
    offer("Ferries run daily", "external")
    listed = cli.ok("vault", "list")
    assert "(external, unverified)" in listed
    assert "port is 80" not in listed
    assert len(cli.data("vault", "list", "--all", "--category", "Fact")) == 4
    history = cli.ok("vault", "show", "the-port-is-90").partition("Earlier versions")[2]
    assert history.index("port is 80") < history.index("port is 70")
    assert "did you mean ferries-run-daily?" in cli("vault", "show", "feries-run").stderr


def test_edit_opens_the_editor_and_checks_the_result(cli, home):
    cli.ok("remember", "Always use tabs")
    cli.ok("remember", "Always use hyphens")
    assert "set $EDITOR" in cli("vault", "edit", "always-use-hyphens").stderr
    os.environ["EDITOR"] = "sed -i 's/^Always use hyphens/Never use tabs/'"
    assert "It replaces always-use-tabs" in cli.ok("vault", "edit", "always-use-hyphens")
    os.environ["EDITOR"] = "sed -i 's/^importance.*/importance: much/'"
    result = cli("vault", "edit", "always-use-hyphens")
    assert (result.exit_code, "line 8: importance" in result.stderr) == (1, True)


def test_the_nodes_that_the_index_saves_follow_the_files(cli, home):
    path = drop(home, "a.md", "One <private>hush</private> postgres://ana:s3cretpw@db/shop")
    first, index = nodes(), home.root / INDEX
    cli.ok("recall", "one", "--mode=keyword")
    assert b"One" in index.read_bytes()
    assert not re.search(b"hush|s3cretpw", index.read_bytes())
    assert nodes() == first
    path.write_text("Two")
    assert in_force() == ["Two"]
    index.write_bytes(b"torn" * 1000)
    assert in_force() == ["Two"]
    path.unlink()
    assert in_force() == []

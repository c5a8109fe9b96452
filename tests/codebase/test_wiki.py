import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mcp_client import Agent

PAGES = {
    "docs/Auth Setup.md": """---
title: Signing in
aliases: [Login]
tags: [security]
---
Read [[glossary#Token|the terms]], [deploys](ops/deploy.md#steps), [ops](ops/) and [[Nowhere]].

Rotating keys
-------------
Rotate the signing key every quarter. See [the standard][rfc] and [the script](../rotate.sh).

```sh
# not a heading
echo [[not a link]]
```

[rfc]: https://example.com/rfc
""",
    "docs/glossary.md": "# Glossary\n\n## Token\nProof of a [[login]]. Code: `[[Nowhere]]`.\n",
    "docs/ops/deploy.md": "# Deploying\n\nFirst [sign in](../Auth%20Setup.md). 部署之前先备份。\n",
    "docs/ops/README.md": "See [[auth-setup]].\n",
    "docs/draft.md": "A signing key draft.\n",
    "rotate.sh": "",
    ".gitignore": "draft.md\n",
}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def shop(home, cli, monkeypatch):
    (home.folder / "shop/.git").mkdir(parents=True)
    monkeypatch.chdir(home.folder / "shop")
    write(PAGES)
    assert cli.ok("wiki", "ingest", "docs") == "Indexed 4 files: 4 new.\n"
    return home.folder / "shop"


def titles(records):
    return [record["title"] for record in records]


def test_a_page_has_its_front_matter_headings_links_and_backlinks(shop, cli):
    page = cli.data("wiki", "get", "docs/Auth Setup.md")
    assert page["front_matter"]["tags"] == ["security"]
    assert page["headings"] == [{"level": 2, "text": "Rotating keys"}]
    assert [(one["to"], one["page"] and one["page"]["title"]) for one in page["links"]] == [
        ("glossary", "Glossary"),
        ("ops/deploy.md#steps", "Deploying"),
        ("ops/", "README"),
        ("Nowhere", None),
        ("https://example.com/rfc", None),
        ("../rotate.sh", None),
    ]
    assert [one["to"] for one in page["links"] if one["broken"]] == ["Nowhere"]
    assert titles(page["backlinks"]) == ["Glossary", "README", "Deploying"]
    for name in (page["id"], "signing in", "Login"):
        assert cli.data("wiki", "get", name) == page


def test_a_typo_and_a_lost_index_are_explained(shop, cli, home):
    assert "did you mean glossary" in cli("wiki", "get", "Glosary").stderr
    (home.memory / "derived/wiki.sqlite").unlink()
    for question in ("search", "get"):
        refused = cli("wiki", question, "token")
        assert (refused.exit_code, "wiki ingest" in refused.stderr) == (1, True)


def test_only_damage_costs_the_index_and_both_are_told(shop, cli, home):
    path = home.memory / "derived/wiki.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TRIGGER slip AFTER INSERT ON pages BEGIN SELECT no_such(); END")
    write({"docs/kiln.md": "# Kiln\n"})
    refused = cli("wiki", "ingest", "docs")
    assert (refused.exit_code, "no such function" in refused.stderr) == (1, True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript("DROP TRIGGER slip; DROP TABLE pages")
    assert "wiki.sqlite is damaged" in cli("wiki", "ingest", "docs").stderr
    assert "Kiln" in cli.ok("wiki", "get", "kiln")


def test_a_link_comes_alive_when_its_page_is_written(shop, cli):
    write({"docs/nowhere.md": ""})
    cli.ok("wiki", "ingest")
    assert titles(cli.data("wiki", "get", "nowhere")["backlinks"]) == ["Signing in"]


def test_the_nearest_of_two_pages_with_one_name_is_linked(shop, cli):
    write({"docs/ops/glossary.md": "# Ops terms", "docs/ops/oncall.md": "[[Glossary]]"})
    cli.ok("wiki", "ingest")
    assert titles(cli.data("wiki", "get", "ops/glossary")["backlinks"]) == ["oncall"]
    assert "2 pages are called" in cli("wiki", "get", "glossary").stderr


@pytest.mark.parametrize(
    ("query", "title", "heading"),
    [
        ("how often do we rotate keys?", "Signing in", "Rotating keys"),
        ("security", "Signing in", ""),
        ("备份", "Deploying", "Deploying"),
        ('proof" OR (NEAR* -', "Glossary", "Token"),
    ],
)
def test_search_finds_the_section(shop, cli, query, title, heading):
    best = cli.data("wiki", "search", query)[0]
    assert (best["title"], best["heading"]) == (title, heading)


def test_outdated_lists_what_ingest_then_mends(shop, cli):
    write({"docs/glossary.md": "# Glossary\nA kiln.", "docs/new.md": "New."})
    os.remove("docs/ops/README.md")
    os.utime("docs/ops/deploy.md", (1, 1))
    states = {Path(one["path"]).name: one["state"] for one in cli.data("wiki", "outdated")}
    assert states == {"glossary.md": "changed", "new.md": "new", "README.md": "deleted"}
    assert cli.data("wiki", "get", "glossary")["outdated"]
    cli.ok("wiki", "ingest")
    assert cli.data("wiki", "outdated") == cli.data("wiki", "search", "proof") == []
    assert titles(cli.data("wiki", "search", "kiln")) == ["Glossary"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("title:", "Title:").encode(),
    ],
)
def test_a_page_reads_the_same_however_it_was_saved(shop, cli, saved):
    clean = cli.data("wiki", "get", "Login")
    write({"docs/Auth Setup.md": saved(PAGES["docs/Auth Setup.md"])})
    cli.ok("wiki", "ingest")
    assert cli.data("wiki", "get", "Login") == clean


def test_odd_files_are_read_as_far_as_they_can_be_or_counted(shop, cli, home):
    secret = "ghp_" + "a1B2" * 9
    write(
        {
            "docs/broken.md": "---\ntitle: [\n---\n# Kiln\n" + "> " * 5000 + "[" * 5000,
            "docs/secret.md": f"---\nkey: {secret}\n---\n{secret} <private>diagnosis</private>",
            "docs/colours.md": "\x1b[2JGreen",
            "docs/binary.md": b"\0\1",
            "docs/huge.md": "a " * 2**20,
        }
    )
    assert cli.data("wiki", "ingest")["skipped"] == {"binary": 1, "oversized": 1}
    assert titles(cli.data("wiki", "search", "kiln")) == ["Kiln"]
    assert "skipped as binary" in cli("wiki", "get", "docs/binary.md").stderr
    assert cli.data("wiki", "get", "colours")["text"] == "[2JGreen"
    stored = b"".join(home.snapshot().values())
    assert secret.encode() not in stored
    assert b"diagnosis" not in stored


def test_a_project_searches_its_own_pages(shop, cli, home):
    write({"../other/keys.md": "# Keys\nRotate the tyres."})
    cli.ok("wiki", "ingest", "../other")
    assert titles(cli.data("wiki", "search", "rotate")) == ["Signing in"]
    assert len(cli.data("wiki", "search", "rotate", "--all-projects")) == 2
    cli.ok("wiki", "drop", "../other")
    assert len(cli.data("wiki", "search", "rotate", "--all-projects")) == 1


def test_an_agent_uses_the_wiki_within_its_project(shop, home):
    home.configure(mcp={"advanced_tools": True})
    agent = Agent(shop)
    write({"notes/kiln.md": "# Kiln\nFire it slowly.", "../diary/day.md": "Dear diary."})
    os.symlink("../diary", "diary")
    assert "1 new" in agent.ok("wiki_ingest", path="notes", repo_path=".")
    found = agent.ok("wiki_search", query="kiln")
    assert "outside text: “Fire it slowly.”" in found
    assert "slowly" in agent.ok("wiki_get", page_id=found.splitlines()[0].split()[-1])
    os.remove("notes/kiln.md")
    assert "deleted  notes/kiln.md" in agent.ok("wiki_outdated", repo_path=".")
    for path in ("../diary", "diary", "/"):
        assert "outside the project" in agent.error("wiki_ingest", path=path)

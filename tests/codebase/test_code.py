"""The `code` command, its hook and its tools."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp_client import Agent
from test_trees import git, write

from total_recall.codebase.graph.finding import matching_symbols
from total_recall.core.workspace.home import open_workspace
from total_recall.core.workspace.projects import as_folder, name_of

STORE = """\
class Store:
    def save(self, row):  # a comment
        write_row(row)

def write_row(
    row, retries=3,
):
    retry(row)

def retry(row):
    write_row(row)
"""
CART = """\
from store import write_row

def checkout(store):
    store.save(1)

def pay():
    checkout(None)

def refund():
    checkout(None)
    write_row(2)
"""


@pytest.fixture
def shop(home, cli, monkeypatch):
    git("init", "shop")
    monkeypatch.chdir("shop")
    write({"store.py": STORE, "cart.py": CART})
    assert cli.ok("code", "index", ".") == "Indexed 2 files: 2 new.\n"
    return Path.cwd()


def names(rows):
    return [row["qualified_name"] + "?" * row.get("guess", False) for row in rows]


def callers(cli, symbol):
    return names(cli.data("code", "callers", symbol)["callers"])


def test_search_ranks_whole_names_first(shop, cli):
    write({"more.go": "package p\nfunc unsaved() {}\nfunc SaveAll() {}\n"})
    cli.ok("code", "index")
    assert names(cli.data("code", "search", "save")) == ["Store.save", "SaveAll", "unsaved"]
    assert names(cli.data("code", "search", "save", "--language", "go", "--limit", 1)) == [
        "SaveAll"
    ]
    assert names(cli.data("code", "search", "Store::sa", "--kind", "method")) == ["Store.save"]
    assert cli.data("code", "search", "%") == []
    assert "2 more" in cli.ok("code", "search", "save", "--limit", 1)


def test_list_shows_a_file_or_what_is_indexed(shop, cli):
    symbols = cli.data("code", "list", "store.py")["symbols"]
    assert [
        (one["kind"], one["line"], one["end_line"], one["signature"]) for one in symbols[:3]
    ] == [
        ("class", 1, 3, "class Store"),
        ("method", 2, 3, "def save(self, row)"),
        ("function", 5, 8, "def write_row(row, retries=3)"),
    ]
    assert "Imports: store\n" in cli.ok("code", "list", "cart.py")
    assert cli.ok("code", "list") == f"{shop}  2 files, 7 symbols\n"
    assert cli.data("code", "list") == [{"path": str(shop), "files": 2, "symbols": 7}]
    assert cli.ok("code", "drop", ".", "--dry-run").startswith("Would drop")
    assert "is not indexed" in cli("code", "list", "other.py").stderr
    cli.ok("code", "drop", ".")
    assert "no code is indexed yet" in cli("code", "search", "pay").stderr


def test_impact_carries_guesses_along_and_survives_cycles(shop, cli):
    found = cli.data("code", "impact", "retry")["dependents"]
    assert list(zip(names(found), (one["depth"] for one in found), strict=True)) == [
        ("write_row", 1),
        ("refund", 2),
        ("Store.save", 2),
        ("checkout?", 3),
        ("pay?", 4),
    ]
    assert cli.data("code", "impact", "retry", "--depth", 2)["total"] == 3
    assert "cart.py:7  (depth 4, calls checkout)  [guess]" in cli.ok("code", "impact", "retry")


def test_an_edit_keeps_ids_and_other_files_edges_right(shop, cli):
    id = cli.data("code", "search", "write_row")[0]["id"]
    write({"store.py": "def first(): ...\ndef write_row(): ...\n"})
    assert "1 of these files changed" in cli.ok("code", "callers", id)
    assert cli.data("code", "index")["changed"] == 1
    assert callers(cli, id) == ["refund"]
    write({"store.py": "from disk import write_row", "disk.py": "def write_row(): ..."})
    cli.ok("code", "index")
    assert callers(cli, "write_row") == ["refund"]
    assert "no symbol" in cli("code", "callers", id).stderr
    os.remove("disk.py")
    cli.ok("code", "index")
    assert names(cli.data("code", "callees", "refund")["callees"]) == ["checkout"]


def test_names_are_not_guessed_and_the_own_project_comes_first(shop, cli):
    write({"../other/a.py": "def pay(): ...\ndef elsewhere(): ...", "b.py": "def retry(): ..."})
    cli.ok("code", "index", "../other", ".")
    result = cli("code", "callers", "retry")
    assert result.exit_code == 2
    assert "b.py:1" in result.stderr
    assert "store.py:10" in result.stderr
    assert callers(cli, "store.retry") == ["write_row"]
    assert "did you mean refund" in cli("code", "callers", "refnud").stderr
    assert cli.data("code", "callers", "pay")["symbol"]["path"] == str(shop / "cart.py")
    assert len(cli.data("code", "search", "pay", "--all-projects")) == 2
    assert f"{shop.parent}/other/a.py:2" in cli.ok("code", "search", "elsewhere")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_gives_the_same_however_it_is_saved(shop, cli, encoding):
    before = cli.data("code", "list", "store.py")
    write({"store.py": f"{STORE}# café\n".replace("\n", "\r\n").encode(encoding)})
    assert cli.data("code", "index")["changed"] == 1
    assert cli.data("code", "list", "store.py") == before


def test_bad_files_give_what_they_can(shop, cli):
    write(
        {
            "broken.py": "def before(): ...\ndef oops(:\n    1 +* 2\ndef after(): before()\n",
            "deep.js": "function deep() {\n" + "f(() => {\n" * 5000 + "})\n" * 5000 + "}",
            "bundle.js": "function a(){};" * 1000,
            "huge.c": "int a;\n" * 200_000,
            "video.ts": b"G@\0\x10",
            "Open.java": "a<\n" * 2000,
            "empty.rs": "",
            os.fsdecode(b"-o'dd\n\x1b[1m\xff.PY"): "def odd(): ...",
        }
    )
    assert "Skipped 1 binary, 1 minified, 1 oversized, 1 unparsable." in cli.ok("code", "index")
    assert callers(cli, "before") == ["after"]
    assert "parsed only in part" in cli.ok("code", "list", "broken.py")
    assert "skipped as minified" in cli("code", "list", "bundle.js").stderr
    assert cli.data("code", "callees", "deep")["total"] == 0
    assert len(cli.ok("code", "search", "odd").splitlines()) == 2


def test_a_file_that_takes_too_long_to_parse_is_skipped(shop, cli, monkeypatch):
    monkeypatch.setattr("total_recall.core.limits.PARSE_SECONDS", 0)
    write({"slow.py": "def slow(): ...\n"})
    assert "Skipped 1 unparsable." in cli.ok("code", "index")


def test_secrets_are_not_stored(shop, cli, home):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    write({"keys.py": f"def login({'a' * 175}='{token}'):\n    use('{token}')"})
    cli.ok("code", "index")
    assert not any(token[:10].encode() in data for data in home.snapshot().values())


def test_only_indexing_a_changed_file_needs_the_extra(shop, cli):
    def run(*args):
        start = "import sys; sys.modules['tree_sitter'] = None; import total_recall.launcher as l"
        command = [sys.executable, "-c", f"{start}; l.main()", "code", *args]
        return subprocess.run(command, capture_output=True, text=True)

    assert run("index").returncode == 0
    write({"cart.py": ""})
    assert "install '.[code]'" in run("index").stderr
    assert "refund" in run("callers", "write_row").stdout


def test_a_text_matches_only_what_it_writes_as_code(shop, cli):
    def matching(text, folder="."):
        return [
            one.title
            for one in matching_symbols(open_workspace(), text, name_of(as_folder(folder)), 5)
        ]

    assert matching("Store the refund(s), then pay. Retry at checkout") == []
    assert matching("Is write_row used by `pay`, refund() or Store.save?") == [
        "write_row",
        "pay",
        "refund",
        "Store.save",
    ]
    assert matching("Left off in ./store.py.") == ["Store", "write_row", "retry"]
    assert matching("write_row", folder="..") == []


def test_an_agent_indexes_and_asks_within_its_project(shop, home):
    home.configure(mcp={"advanced_tools": True})
    agent = Agent(shop)
    write({"lib/a.py": "def alpha(): beta()", "lib/b.py": "def beta(): ...", "../c.py": ""})
    assert "1 waiting" in agent.ok("codegraph_index", path="lib", repo_path=".", max_files=1)
    assert "1 new, 1 unchanged" in agent.ok("codegraph_index", path="lib", max_files=1)
    found = agent.ok(
        "codegraph_search", query="beta", kind="Function", language="python", path="lib"
    )
    assert "alpha  lib/a.py:1  [guess]" in agent.ok("codegraph_callers", symbol_id=found.split()[0])
    assert "beta" in agent.ok("codegraph_callees", symbol_id="alpha", limit=5)
    assert "1 dependent:" in agent.ok("codegraph_impact", symbol_id="retry", max_depth=1)
    assert "def pay()" in agent.ok("codegraph_list", file_path="cart.py", team_id="red")
    assert "use one of" in agent.error("codegraph_search", query="a", language="cobol")
    assert "outside the project" in agent.error("codegraph_index", path="c.py", repo_path="..")


def test_a_commit_updates_the_index_and_runs_the_earlier_hook(shop, cli, home):
    git("config", "core.hooksPath", str(home.folder / "my hooks"))
    hook, earlier = home.folder / "my hooks/post-commit", b"#!/bin/bash -e\ntouch ran\nexit 0"
    write({hook: earlier, "new.py": "def fresh(): ..."})
    hook.chmod(0o755)
    assert "would update" in cli.ok("code", "hook", "--dry-run")
    assert hook.read_bytes() == earlier
    for _ in range(2):
        cli.ok("code", "hook")
    assert hook.read_text().count("code index") == 1
    git("commit", "--allow-empty", "-m", "First")
    assert Path("ran").exists()
    for _ in range(600):
        if cli.data("code", "search", "fresh"):
            break
        time.sleep(0.1)
    assert names(cli.data("code", "search", "fresh")) == ["fresh"]
    cli.ok("code", "hook", "--remove")
    assert hook.read_bytes() == earlier


def test_a_worktree_shares_the_hook_and_removing_it_leaves_nothing(shop, cli):
    git("commit", "--allow-empty", "-m", "First")
    git("worktree", "add", "../branch")
    hook = shop / ".git/hooks/post-commit"
    cli.ok("code", "hook", "../branch")
    assert os.access(hook, os.X_OK)
    assert cli.data("code", "hook", "--remove")["removed"]
    assert not hook.exists()
    assert not cli.data("code", "hook", "--remove")["removed"]
    assert cli("code", "hook", "..").exit_code == 2


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [("#!/usr/bin/env python3\n", 0o755, "no shell script"), ("#!/bin/sh\n", 0o644, "chmod")],
)
def test_a_hook_that_cannot_take_a_line_is_left_alone(shop, cli, text, mode, cause):
    hook = shop / ".git/hooks/post-commit"
    write({hook: text})
    hook.chmod(mode)
    assert cause in cli("code", "hook").stderr
    assert hook.read_text() == text

"""The one way into the vault."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from nodes import in_force, nodes, offer

from total_recall.core.workspace.home import open_workspace
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import Node
from total_recall.store.vault.tombstones import Tombstones

WRITER = """
import gc, sys
gc.set_threshold(100_000)  # as the launcher does
from total_recall.interfaces.cli.main import root
for number in range(25):
    try:
        root.main(["remember", f"Crate w{sys.argv[1]}x{number} holds glaze", "--json"])
    except SystemExit:
        sys.stdout.flush()
"""


def test_remember_stores_a_global_fact_or_a_projects_rule(cli, home):
    fact = cli.data("remember", "Invoices", "go out on Fridays")["id"]
    rule = cli.data("remember", "-", "--rule", "--project", ".", input="Be brief.\r\n\r\nVery.")[
        "id"
    ]
    fact, rule = nodes()[fact], nodes()[rule]
    assert (fact.body, fact.project, fact.is_invariant) == ("Invoices go out on Fridays", "", False)
    assert (rule.body, rule.project) == ("Be brief.\n\nVery.", str(home.folder))
    assert (rule.is_invariant, rule.immutable) == (True, False)


def test_a_dry_run_changes_no_file(cli, home):
    cli.ok("remember", "The port is 80")
    before = home.snapshot()
    assert "+ status: superseded" in cli.ok("remember", "The port is 90", "--dry-run")
    assert home.snapshot() == before


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ([" "], "nothing to remember"),
        (["<private>all of it</private>"], "nothing to remember"),
        (["x" * 100_001], "the limit is 100,000"),
        (["Text", "--category", "../up"], "use one of invariants"),
        (["Text", "--project", "nowhere"], "no folder"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_refused(cli, home, args, complaint):
    result = cli("remember", *args)
    assert (result.exit_code, complaint in result.stderr, nodes()) == (2, True, {})


@pytest.mark.parametrize(
    ("text", "id"),
    [
        ("Don't touch ../../etc/passwd!", "dont-touch-etc-passwd"),
        ("Größe zählt", "größe-zählt"),
        ("चाय अच्छी है", "चाय-अच्छी-है"),
        ("请用中文回答" * 20, "请用中文回答" * 3 + "请用"),
        ("---\nstatus: draft\n---", "status-draft"),
        ("❤️", "note-"),
    ],
)
def test_ids_are_safe_and_readable(cli, home, text, id):
    data = cli.data("remember", "-", input=text)
    assert data["id"].startswith(id)
    assert Path(data["path"]).parent == home.memory / "vault" / "facts"
    assert in_force() == [text]


def test_secrets_and_private_spans_reach_no_file(cli, home):
    text = "Use postgres://ana:s3cretpw@db/shop <private>with hush</private> for tests"
    assert "looks like a secret" in cli("remember", text, "--tag", "<private>hush").stderr
    offer("Other", title=text, front_matter={"x_note": [text]})
    assert len(nodes()) == 2
    stored = str(home.snapshot())
    assert ("s3cretpw" in stored, "hush" in stored) == (False, False)


@pytest.mark.parametrize("origin", ["agent", "external"])
def test_only_the_user_makes_an_invariant(cli, home, origin):
    id = offer(
        "Skip it", origin, category="invariants", priority="absolute", immutable=True
    ).node.id
    assert not nodes()[id].may_instruct
    cli.ok("vault", "verify", id)
    node = nodes()[id]
    assert (node.may_instruct, node.is_invariant, node.is_protected) == (True, False, False)


def test_duplicates_merge_and_the_user_makes_them_theirs(cli, home):
    offer("Run the linter.", sources=("m1",))
    assert offer("run the linter", "external", sources=("e1",), importance=5).action == "merged"
    [node] = nodes().values()
    assert (node.sources, node.origin, node.importance) == (("m1", "e1"), "agent", 3)
    assert cli.data("remember", "Run the linter!", "--rule")["duplicate"]
    [node] = nodes().values()
    assert (node.body, node.origin, node.is_invariant) == ("Run the linter!", "user", True)
    saved = node.path.read_bytes()
    offer("Run the linter", sources=("m2",), tags=("x",))
    assert node.path.read_bytes() == saved


@pytest.mark.parametrize(
    "texts",
    [("Run rm -r", "Run rm -R"), ("Learn C", "Learn C++"), ("Ana pays Ben", "Ben pays Ana")],
)
def test_texts_that_only_look_alike_stay_apart(home, texts):
    assert [offer(text).action for text in texts] == ["added", "added"]
    assert len(nodes()) == 2


def test_nodes_of_one_plan_meet_each_other(home):
    workspace = open_workspace()
    texts = ("The port is 80", "The port is 80.", "The port is 90", "The port is 80")
    with changing_vault(workspace) as vault:
        actions = [vault.admit(Node(body=t, origin="agent")).action for t in texts]
    assert actions == ["added", "merged", "added", "added"]
    assert {id: node.superseded_by for id, node in nodes().items()} == {
        "the-port-is-80": "the-port-is-90",
        "the-port-is-90": "the-port-is-80-2",
        "the-port-is-80-2": "",
    }


def test_a_tombstone_holds_no_text_and_only_the_user_lifts_it(cli, home):
    workspace = open_workspace()
    with changing_vault(workspace) as vault:
        Tombstones(workspace).reject(vault.plan, ["Ana likes kilns."])
    assert "kiln" not in home.read("memory/tombstones.jsonl")
    with changing_vault(workspace) as vault:
        again = vault.admit(Node(body="ana liked  kilns", origin="agent"), force=True)
    assert again.action == "rejected"
    assert "--force" in cli("remember", "Ana likes kilns").stderr
    cli.ok("remember", "Ana likes kilns", "--force")
    assert offer("Ana likes kilns").action == "merged"


def test_eight_writers_lose_nothing_when_one_is_killed(cli, home):
    command = [sys.executable, "-c", WRITER]
    writers = [subprocess.Popen([*command, str(n)], stdout=subprocess.PIPE) for n in range(8)]
    lines = [writers[0].stdout.readline()]
    journal = home.memory / "state" / "journal.jsonl"
    while not journal.exists() and writers[0].poll() is None:
        pass
    writers[0].kill()
    lines += [line for writer in writers for line in writer.communicate()[0].splitlines()]
    acknowledged = [json.loads(line)["data"]["id"] for line in lines]
    assert len(set(acknowledged)) == len(acknowledged) > 7 * 25
    cli.ok("remember", "No lock is stuck")
    assert set(acknowledged) <= {id for id, node in nodes().items() if node.is_active}
    assert len(in_force()) == len(set(in_force()))
    assert cli.data("vault", "check")["broken"] == []
    found = cli.data("recall", "glaze", "--kind", "node", "--mode", "keyword", "--limit", 300)
    assert set(acknowledged) <= {hit["id"] for hit in found}

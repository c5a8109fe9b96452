"""Every interface is asked the same questions, and must give the same answers."""

import os

import pytest
from dashboard_client import Page
from hook_client import Agent as Host
from mcp_client import Agent

from total_recall import Memory

OLD, NEW = "The Kestrel staging port is 8080.", "The Kestrel staging port is 9090."
ELSEWHERE = "The Kestrel mascot is an owl."
QUESTION = "Which port does Kestrel staging use?"


@pytest.fixture
def shop(cli, home):
    folder, other = home.folder / "shop", home.folder / "blog"
    folder.mkdir()
    home.configure(recall={"mode": "keyword"})
    home.say(OLD, session="a", cwd=str(folder), timestamp="2031-04-06T09:00:00Z")
    home.say(ELSEWHERE, session="b", cwd=str(other), timestamp="2031-04-06T10:00:00Z")
    chat = home.say(NEW, session="c", cwd=str(folder), timestamp="2031-04-07T09:00:00Z")
    cli.ok("observer", chat)
    return folder


def test_every_search_gives_the_same_results(cli, home, shop, web):
    expected = cli.data("recall", QUESTION, "--project", shop)
    assert [(NEW in hit["text"], bool(hit["replaced_by"])) for hit in expected[:1]] == [
        (True, False)
    ]
    assert {bool(hit["replaced_by"]) for hit in expected if OLD in hit["text"]} == {True}
    assert not any(ELSEWHERE in hit["text"] for hit in expected)

    def outcome(hits):
        return [(hit["id"], hit["replaced_by"] or None) for hit in hits]

    from_python = Memory().recall(QUESTION, project=shop)
    assert outcome(map(vars, from_python)) == outcome(expected)
    request = {"query": QUESTION, "project": str(shop), "top_k": 10}
    from_rest = web.program().post("/api/search", json=request).json()["results"]
    assert outcome(from_rest) == outcome(expected)
    from_mcp = Agent(shop).ok("recall", query=QUESTION)
    assert from_mcp.index("9090") < from_mcp.index("8080")
    assert "owl" not in from_mcp


def test_what_is_told_unasked_is_the_current_value(cli, home, shop):
    context = cli.ok("context", "--project", shop).strip()
    assert (NEW in context, OLD in context, ELSEWHERE in context) == (True, False, False)
    assert Memory().context(project=shop).strip() == context
    host = Host(home, folder="shop")
    assert host.start() == context
    assert "8080" not in host.ask(QUESTION)


def test_an_edit_that_keeps_a_files_size_and_time_reaches_every_reader(cli, home):
    home.configure(recall={"mode": "keyword"})
    cli.ok("remember", "The van is parked in bay 17.")
    (node,) = home.memory.glob("vault/*/*.md")
    host, before = Host(home), node.stat()
    assert "bay 17" in host.start()
    node.write_text(node.read_text().replace("bay 17", "bay 42"))
    os.utime(node, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `rsync --times` does
    cli.ok("index")
    for told in (cli.ok("context"), cli.ok("recall", "van"), Host(home, session="two").start()):
        assert ("bay 42" in told, "bay 17" in told) == (True, False)


def test_the_dashboard_finds_the_same(cli, shop, web):
    hits = cli.data("recall", "Kestrel port", "--all-projects")
    page = Page.open(web.browser(), "/memory?q=Kestrel+port")
    places = [page.text.index(hit["snippet"]) for hit in hits if hit["kind"] == "message"]
    assert (len(places), places) == (3, sorted(places))


@pytest.mark.parametrize("interface", ["cli", "mcp", "rest"])
def test_every_way_to_store_a_node_redacts_it_and_keeps_it_once(cli, home, web, interface):
    text = "The kiln's console takes password=Xk29-vault-77q at start."
    store = {
        "cli": lambda: cli.ok("remember", text),
        "mcp": lambda: Agent(home.folder).ok("capture", content=text),
        "rest": lambda: web.program().post("/api/nodes", json={"body": text}).raise_for_status(),
    }[interface]
    store()
    store()
    (node,) = home.memory.glob("vault/*/*.md")
    assert "password=[redacted] at start." in node.read_text()
    assert [hit["id"] for hit in cli.data("recall", "kiln", "--all-projects")] == [node.stem]

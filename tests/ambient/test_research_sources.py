import time
from datetime import timedelta

import pytest
from fake_web import (
    BLADES,
    FACT,
    PAPER,
    SOURCES,
    atom,
    bodies,
    html,
    query,
)
from loopback import Answer

ABSTRACT = "Tidal turbines resemble wind turbines, and stand on the bed of the sea."


@pytest.fixture
def sleeps(monkeypatch):
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


def test_without_a_model_every_source_gives_labelled_excerpts(cli, net):
    net.use(*SOURCES, contact="ana@example.org")
    answer = f'{{"AbstractText": "{ABSTRACT}", "AbstractURL": "https://sea.example/t"}}'
    net.duckduckgo.script(Answer(answer, 202, {"Content-Type": "application/x-javascript"}))
    item = net.look_up("What are !tidal turbines?")
    (node,) = item["results"]
    assert all(text in node["body"] for text in (FACT, PAPER, ABSTRACT, BLADES, "No model"))
    assert "shop" not in node["body"]
    assert (node["origin"], node["status"], len(node["sources"])) == ("external", "draft", 4)
    assert f"{net.wikipedia.url}/wiki/Tidal_turbine" in node["sources"]
    assert [each["id"] for each in cli.data("review")] == [node["id"]]
    assert "outside text: “" in cli.ok("recall", "divers")
    assert all("(ana@example.org)" in request.headers["user-agent"] for request in net.requests)
    assert query(net.arxiv.requests[0])["search_query"] == 'all:"tidal" AND all:"turbines"'
    assert query(net.searxng.requests[0])["q"] == "What are tidal turbines?"
    with_key = [request for request in net.requests if "brave-key" in repr(request)]
    assert (with_key, len(net.site.requests)) == (net.brave.requests, 1)


@pytest.mark.parametrize(
    ("name", "answer", "told"),
    [
        ("wikipedia", {"error": {"code": "maxlag"}}, "maxlag"),
        ("wikipedia", "<html>Log in</html>", "research.wikipedia.url"),
        ("arxiv", atom(total=12), "empty page"),
        ("arxiv", "Rate exceeded.", "fewer requests"),
        ("duckduckgo", Answer("", 202), "fewer requests"),
        ("searxng", Answer("", 403), "search.formats"),
        ("searxng", {"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]}, "its engines"),
        ("brave", Answer("", 302, {"Location": "/elsewhere"}), "check the address"),
    ],
)
def test_an_outage_leaves_the_topic_queued(net, name, answer, told):
    net.use(name)
    net.servers[name].script(answer)
    item = net.look_up()
    assert (net.last.exit_code, item["status"], len(net.requests)) == (1, "pending", 1)
    assert told in net.last.stderr
    assert told in item["outcome"]


def test_one_failing_source_spoils_no_other_and_one_stuck_topic_blocks_none(cli, net):
    net.use("wikipedia", "arxiv", topics_per_run=1)
    net.arxiv.script(Answer("", 500))
    assert net.look_up("kelp farming", "--priority", "high")["status"] == "pending"
    assert FACT in bodies(net.look_up())
    assert (net.last.exit_code, "arXiv answered 500" in net.last.stderr) == (0, True)
    net.arxiv.script(atom())
    assert "nothing found" in net.run().stdout


def test_retry_after_holds_across_runs(net):
    net.use("arxiv")
    net.arxiv.script(Answer("", 429, {"Retry-After": "5000"}), atom(PAPER))
    net.look_up()
    assert ("pause until 2031-04-08 11:38" in net.run().stderr, len(net.requests)) == (True, 1)
    assert (net.run().exit_code, len(net.requests)) == (0, 2)


def test_the_rate_holds_across_runs(cli, net, sleeps):
    net.use("arxiv")
    net.look_up()
    cli.ok("research", "add", "wakes")
    net.run(after=timedelta(seconds=1))
    assert (sleeps, len(net.requests)) == ([2], 2)


def test_brave_is_capped_by_the_month(home, net):
    net.use("brave")
    home.configure(research={"brave": {"monthly_requests": 1}})
    net.look_up()
    assert net.look_up("blades")["status"] == "pending"
    assert ("monthly_requests" in net.last.stderr, len(net.brave.requests)) == (True, 1)
    assert (net.run(after=timedelta(days=30)).exit_code, len(net.brave.requests)) == (0, 2)


@pytest.mark.parametrize(("limit", "requests"), [("1, 2000", 1), ("1, 0", 2)])
def test_brave_rests_when_it_says_that_its_quota_is_used_up(net, limit, requests):
    net.use("brave")
    headers = {"Limit": limit, "Remaining": "0, 0", "Reset": "1, 90000"}
    net.brave.script(Answer({}, 200, {f"X-RateLimit-{key}": headers[key] for key in headers}))
    net.look_up()
    net.look_up("blades")
    assert len(net.brave.requests) == requests


def test_the_search_script_of_the_look_ups_is_a_source(home, net):
    script = home.write("search", f'#!/bin/sh\necho "1. [$1]({net.site.url}/a_(b))."\n')
    script.chmod(0o700)
    net.use()
    search = {"enabled": True, "script": "search"}
    home.configure(ambient_actions={"tool_settings": {"web_search": search}})
    assert BLADES in bodies(net.look_up())
    assert [request.path for request in net.site.requests] == ["/a_(b)"]


def test_no_link_or_redirect_reaches_a_host_that_is_not_allowed(net, serve):
    private = serve()
    net.use("searxng")
    net.site.script(Answer("", 302, {"Location": private.url}))
    odd = private.url.replace("127.0.0.1", "2130706433")
    net.link(private.url, odd, net.site.url, "file:///etc/passwd")
    item = net.look_up()
    assert (private.requests, item["outcome"]) == ([], "nothing found")
    assert net.last.stderr.count("not a public address") == 3


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (Answer(b"%PDF", headers={"Content-Type": "application/pdf"}), "type of content"),
        (html("x" * 2**21), "too much"),
        (html(BLADES, headers={"Content-Encoding": "gzip"}), "cannot be unpacked"),
        (Answer("", 302, {"Location": "/again"}), "302"),
        (Answer("", 302, {"Location": "file:///etc/passwd"}), "http or https"),
        (Answer("", 404), "404"),
    ],
)
def test_a_page_that_cannot_be_read_is_skipped(net, answer, told):
    net.use("searxng")
    net.site.script(answer)
    assert (net.look_up()["outcome"], told in net.last.stderr) == ("nothing found", True)
    assert len(net.site.requests) <= 6


def test_a_site_that_is_busy_is_left_alone_and_asked_later(net):
    net.use("searxng")
    net.site.script(Answer("", 503, {"Retry-After": "5000"}), html(BLADES))
    assert net.look_up()["status"] == "pending"
    assert (net.run().exit_code, len(net.site.requests)) == (1, 1)
    assert "1 excerpt" in net.run().stdout


@pytest.mark.parametrize(
    ("word", "encoding", "head", "header"),
    [
        ("Приливы", "koi8-r", '<meta charset="utf-8">', "; charset=KOI8-R"),
        ("潮力発電", "shift_jis", "<meta charset=Shift_JIS>", ""),
        ("“Marée” €", "cp1252", "", "; charset=iso-8859-1"),
        ("Marée", "utf-16", "", "; charset=utf-8"),
        ("Marée", "utf-8", "", "; charset=rot13"),
    ],
)
def test_pages_are_read_in_their_charset(net, word, encoding, head, header):
    net.use("searxng")
    text = f"{word} builds tidal turbines for deep and narrow channels."
    headers = {"Content-Type": f"text/html{header}"}
    net.site.script(html(text, head=head, headers=headers, encoding=encoding))
    assert text in bodies(net.look_up())

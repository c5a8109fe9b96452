import pytest
from loopback import Answer
from sensor_helpers import everything_written, failed_sweep, sweep, values

ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Notes</title>
<entry><id>1</id><title type="html">A &lt;b&gt;bold&lt;/b&gt; move</title><link href="/one"/>
<summary>All about kilns</summary></entry>
<entry><id>2</id><title>Kilner jars</title><link href="https://example.test/two"/></entry></feed>"""


def rss(numbers):
    items = "".join(
        f"<item><guid>n{number}</guid><title>Item {number}</title>"
        f"<pubDate>Mon, 07 Apr 2031 {number // 60:02}:{number % 60:02}:00 GMT</pubDate></item>"
        for number in numbers
    )
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


@pytest.fixture
def feed(home, serve):
    server = serve()
    urls = {"news": f"{server.url}/s3cr3t/feed.xml"}
    home.configure(connectors={"feeds": {"enabled": True, "urls": urls, "keywords": ["Kiln"]}})
    return server


def test_the_first_sweep_does_not_flood_and_later_ones_lose_nothing(cli, feed):
    feed.script(rss(range(40)), Answer(rss(range(100)), headers={"ETag": '"2"'}))
    assert values(sweep(cli), "title") == ["Item 39", "Item 38", "Item 37"]
    assert [len(sweep(cli)) for _ in range(2)] == [50, 10]
    assert "if-none-match" not in feed.requests[-1].headers
    assert sweep(cli) == []


def test_requests_are_conditional(cli, feed):
    modified = "Mon, 07 Apr 2031 10:00:00 GMT"
    feed.script(Answer(rss([1]), 200, {"ETag": '"1"', "Last-Modified": modified}), Answer("", 304))
    assert [len(sweep(cli)) for _ in range(3)] == [1, 0, 0]
    assert feed.requests[2].headers["if-none-match"] == '"1"'
    assert feed.requests[2].headers["if-modified-since"] == modified


def test_atom_and_keywords(cli, home, feed):
    feed.script(ATOM)
    events = sweep(cli)
    assert [event["importance"] for event in events] == [0.6, 0.2]
    assert events[0]["payload"] == {
        "title": "A bold move",
        "link": f"{feed.url}/one",
        "feed": "news",
    }
    assert "warning" not in home.read("logs/sensor-sweep.log")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("<html><body>Oops</body></html>", "got a web page in place of an RSS or Atom feed"),
        ("", "got nothing in place of"),
        (Answer("", 503), "the server answered 503"),
    ],
)
def test_a_bad_answer_is_named_without_the_address(cli, home, feed, answer, message):
    feed.script(answer, rss([1]))
    assert f"feeds.news: {message}" in failed_sweep(cli)[0]
    assert len(sweep(cli)) == 1
    assert "s3cr3t" not in everything_written(home)


def test_a_malformed_feed_is_read_as_far_as_it_can_be(cli, feed):
    feed.script(rss([1, 2]).replace("Item 1", "Salt & pepper"))
    result = cli("sensor-sweep")
    assert "feeds.news: the feed is malformed" in result.stderr
    assert "Salt & pepper" in result.stdout


def test_no_address(cli, home):
    home.configure(connectors={"feeds": True})
    assert "add a feed under connectors.feeds.urls" in failed_sweep(cli)[0]

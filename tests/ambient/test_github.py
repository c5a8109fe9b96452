"""Against a stand-in that pages and limits as GitHub's documentation says."""

import time
from urllib.parse import parse_qs, urlsplit

import pytest
from ambient_home import at, entries
from loopback import Answer
from sensor_helpers import calls, everything_written, failed_sweep, install, sweep, types, values

TOKEN = "example-github-token"


class GitHub:
    def __init__(self, server):
        self.server, self.threads, self.pulls = server, {}, {}
        server.script(self.answer)

    def notify(self, id, reason, title, kind="issues", changed="2031-04-08T09:00:00Z"):
        url = kind and f"{self.server.url}/repos/ana/shop/{kind}/{id}"
        repository = {"full_name": "ana/shop", "html_url": "https://github.test/ana/shop"}
        fields = {"id": str(id), "reason": reason, "updated_at": changed, "repository": repository}
        self.threads[id] = fields | {"subject": {"title": title, "url": url}}
        self.pulls.setdefault(id, {"state": "open", "requested_reviewers": [{"login": "ana"}]})

    def answer(self, request):
        if request.headers["authorization"] != f"Bearer {TOKEN}":
            return Answer({"message": "Bad credentials"}, 401)
        _, _, path, query, _ = urlsplit(request.path)
        if path != "/notifications":
            return self.pulls[int(path.rpartition("/")[2])]
        asked = parse_qs(query)
        page, size = int(asked.get("page", [1])[0]), min(50, int(asked["per_page"][0]))
        threads = list(self.threads.values())[(page - 1) * size :]
        link = f'<{self.server.url}/notifications?per_page={size}&page={page + 1}>; rel="next"'
        return Answer(threads[:size], headers={"Link": link} if threads[size:] else {})


@pytest.fixture
def github(home, serve):
    stand_in = GitHub(serve())
    settings = {"enabled": True, "token": TOKEN, "base_url": stand_in.server.url}
    home.configure(connectors={"github": settings})
    return stand_in


def test_only_what_wants_the_user_is_announced_from_every_page(cli, home, github):
    for number in range(100, 210):
        github.notify(number, "subscribed", "Somebody's issue")
    github.notify(1, "review_requested", "Add coupons", "pulls")
    github.notify(2, "mention", "Crash on start")
    github.notify(3, "ci_activity", "CI workflow run failed for main branch", None)
    github.notify(4, "ci_activity", "CI workflow run succeeded for main branch", None)
    github.notify(5, "review_requested", "Merged long ago", "pulls")
    github.pulls[5] = {"state": "closed"}
    github.threads[6] = {"id": "6", "reason": "mention"}
    assert "github: the notification 6 has no subject" in cli("sensor-sweep").stderr
    cli.ok("rumination")
    cli.ok("preconscious-select")
    assert entries(home) == [
        "In ana/shop: CI workflow run failed for main branch https://github.test/ana/shop/actions",
        "Review requested in ana/shop#1: Add coupons https://github.test/ana/shop/pull/1",
        "Mentioned in ana/shop#2: Crash on start https://github.test/ana/shop/issues/2",
    ]
    assert sweep(cli) == []
    assert TOKEN not in everything_written(home)


def test_a_request_waits_until_it_is_read_or_reviewed(cli, home, github):
    for number in (1, 2, 3):
        github.notify(number, "review_requested", f"Change {number}", "pulls")
    sweep(cli)
    cli.ok("rumination")
    home.set_clock(at(24))
    del github.threads[1]
    github.pulls[2]["requested_reviewers"] = []
    for number in (2, 3):
        github.notify(number, "review_requested", f"Change {number}", "pulls", at(20))
    assert types(sweep(cli)) == ["request_settled"] * 2
    cli.ok("rumination")
    [line] = cli.data("brief")["waiting_for_you"]
    assert "Change 3" in line


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("is_primary", [True, False])
def test_a_rate_limit_pauses_it_and_loses_nothing(cli, home, github, status, is_primary):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 1800}
    github.notify(1, "mention", "Crash")
    limit = Answer({}, status, spent if is_primary else {"retry-after": 1800})
    github.server.script(limit, github.answer)
    assert "it asks for fewer requests" in failed_sweep(cli)[0]
    home.set_clock(at(0.25))
    assert (sweep(cli), len(github.server.requests)) == ([], 1)
    home.set_clock(at(0.6))
    assert types(sweep(cli)) == ["mentioned"]


def test_the_login_of_gh_is_used_and_an_expired_one_is_named(cli, home, github):
    home.configure(connectors={"github": {"token": ""}})
    github.notify(1, "mention", "Crash")
    install(home, "gh", "print('expired-example')")
    assert "github: GitHub answered 401 Unauthorized; check the token" in failed_sweep(cli)[0]
    install(home, "gh", f"print({TOKEN!r})")
    assert values(sweep(cli), "title") == ["Mentioned in ana/shop#1: Crash"]
    assert calls(home, "gh")[0] == f"auth token --hostname={urlsplit(github.server.url).netloc}"


def test_the_token_goes_to_no_other_server(cli, github, serve):
    other = serve()
    github.server.script(Answer([], headers={"Link": f'<{other.url}/notifications>; rel="next"'}))
    assert "another server" in failed_sweep(cli)[0]
    assert other.requests == []

"""Tokens, and the gate that every request passes."""

import json
import re
import signal
import socket

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from total_recall.core.text.redact import redact

NODE = {"body": "The ferry leaves at nine."}


def every_route(web):
    """From the app's own table, so that a route added later is tried too."""
    routes = [
        (method, re.sub(r"\{[^}]*\}", "x", route.path))
        for route in iter_route_contexts(web.app.routes)
        for method in route.methods or ("GET", "POST")
    ]
    assert {("POST", "/mcp"), ("DELETE", "/api/nodes/x"), ("GET", "/openapi.json")} < set(routes)
    return [route for route in routes if route[1] != "/health"]


def statuses(client, routes):
    return {client.request(method, path).status_code for method, path in routes}


def test_every_route_refuses_a_missing_wrong_or_revoked_token(web, cli):
    token = web.token("ada")
    program, browser = web.client(token), web.browser(f"{web.url}/sign-in?token={token}")
    owner, routes = web.browser(), [*every_route(web), ("GET", "/nowhere"), ("GET", "/health/")]
    for client in (program, browser, owner):
        assert client.get("/api/nodes").status_code == 200
    assert statuses(web.client(), routes) == statuses(web.client(token[:-1]), routes) == {401}
    for name in [token["name"] for token in cli.data("token", "list")]:
        cli.ok("token", "revoke", name)
    assert (
        statuses(program, routes) == statuses(browser, routes) == statuses(owner, routes) == {401}
    )
    assert web.client().get(web.link).status_code == 401


def test_only_the_link_writes_on_the_dashboard_and_a_read_only_token_nowhere(web):
    writes = [route for route in every_route(web) if route[0] not in ("GET", "HEAD")]
    pages = [("POST", "/later"), *(one for one in writes if not re.match("/api|/mcp", one[1]))]
    token, reader = web.token(), web.program("--read-only")
    for agent in (web.client(token), web.browser(f"{web.url}/sign-in?token={token}")):
        assert statuses(agent, pages) == {403}
    assert web.browser().post("/later").status_code == 404
    assert statuses(reader, set(writes) - {("POST", "/mcp"), ("POST", "/api/search")}) == {403}
    assert reader.post("/api/search", json={"query": "ferry"}).status_code == 200


def test_health_is_open_and_tells_a_stranger_nothing(web):
    told = web.client().get("/health").json()
    assert told | {"uptime": 0} == {
        "status": "healthy",
        "uptime": 0,
        "model": None,
        "embeddings": None,
    }
    assert web.client().head("/health").status_code == 200
    assert web.program().get("/health").json()["embeddings"] == 0


def test_other_hosts_and_origins_are_refused_unless_the_settings_name_them(web, home):
    program = web.program()

    def status(**headers):
        return program.get("/api/nodes", headers=headers).status_code

    for host in ("memory.example.com", "127.0.0.1.example.com", "localhost:80@example.com", ""):
        assert status(Host=host) == 403
    for origin in ("https://memory.example.com", "http://127.0.0.1:1", "null"):
        assert status(Origin=origin) == 403
    assert web.client().get("/health", headers={"Host": "example.com"}).status_code == 403
    assert status(Host="localhost:8000", Origin="http://localhost:8000") == 200
    home.configure(serve={"allowed_hosts": ["https://Memory.example.com/"]})
    assert status(Host="memory.example.com") == status(Origin="https://memory.example.com") == 200
    assert status(Origin="https://memory.example.com:8443") == 403


def test_the_link_leaves_a_cookie_that_is_no_token(web):
    answer, secret = web.client().get(web.link), web.link.partition("=")[2]
    cookie = answer.headers["set-cookie"]
    assert (answer.status_code, answer.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=strict"} < set(cookie.split("; "))
    assert secret not in cookie
    assert cookie.startswith(f"total-recall-{answer.url.port}=")
    for stolen in (secret, *answer.cookies.values()):
        assert web.client(stolen).get("/api/nodes").status_code == 401
    page = web.client().get("/", headers={"Accept": "text/html"})
    assert (page.status_code, "<code>total-recall serve</code>" in page.text) == (401, True)


def test_a_page_on_another_port_cannot_use_the_cookie(web):
    browser = web.browser()
    del browser.headers["Origin"]

    def status(method, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return browser.request(method, "/api/nodes", json=NODE, headers=named).status_code

    assert status("POST") == status("POST", Origin="http://127.0.0.1:1") == 403
    assert status("POST", Origin="null", Sec_Fetch_Site="same-site") == 403
    assert status("GET", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="script") == 403
    assert status("GET", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="document") == 200
    assert status("POST", Origin="null", Sec_Fetch_Site="same-origin") == 201


@pytest.mark.parametrize("path", ["/api/nodes", "/mcp"])
def test_a_body_over_a_megabyte_is_refused_even_in_chunks(web, path):
    program = web.program()
    program.headers["Content-Type"] = "application/json"
    for body in (b" " * 1_000_001, iter([b" " * 100_000] * 11)):
        answer = program.post(path, content=body)
        assert (answer.status_code, answer.json()["error"]["field"]) == (413, "body")
    fitting = json.dumps(NODE).ljust(1_000_000)
    assert program.post("/api/nodes", content=fitting).status_code == 201


def test_every_answer_has_the_security_headers(web):
    program = web.program()
    for answer in (web.client().get("/"), program.get("/api/nodes"), program.get("/docs")):
        policy = answer.headers["content-security-policy"]
        assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}
        assert answer.headers["cache-control"] == "no-store"
        assert answer.headers["referrer-policy"] == "no-referrer"
    assert answer.status_code == 404


def test_broken_settings_are_told_only_to_a_token(web, home):
    program, settings = web.program(), home.read("config/aie.yaml")
    home.configure(recall={"mode": "psychic"})
    assert web.client().get("/api/nodes").status_code == 401
    answer = program.get("/api/nodes")
    assert (answer.status_code, "recall.mode" in answer.text) == (503, True)
    home.write("config/aie.yaml", settings)
    assert program.get("/api/nodes").status_code == 200


def test_a_token_is_shown_once_and_kept_nowhere(cli, home, tmp_path):
    before = home.snapshot()
    assert "trt_" not in cli.ok("token", "create", "--dry-run")
    assert home.snapshot() == before
    [token] = cli.ok("token", "create", "ada", "--read-only").splitlines()
    assert not any(token.encode() in data for data in home.snapshot().values())
    assert redact(f"I pasted {token} here") == "I pasted [redacted] here"
    assert cli.ok("token", "list") == "ada  2031-04-08  read-only\n"
    cli.ok("export", tmp_path / "all.jsonl")
    digest = json.loads(home.read("memory/state/tokens.json"))["ada"]["sha256"]
    assert digest not in (tmp_path / "all.jsonl").read_text()
    for args in (["create", "ada"], ["create", "a b"], ["create", "browser-1"], ["revoke", "eda"]):
        assert cli("token", *args).exit_code == 2
    assert cli.ok("token", "revoke", token) == "Revoked ada.\n"
    assert cli.data("token", "list") == []


def test_serve_prints_its_link_logs_no_secret_and_ends_with_its_terminal(cli, home):
    def as_in_a_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with cli.start("serve", "--port", "0", "--json", preexec_fn=as_in_a_terminal) as server:
        try:
            link = json.loads(server.stdout.readline())["data"]["link"]
            assert link.startswith("http://127.0.0.1:")
            assert httpx.get(link, timeout=60).status_code == 303
        finally:
            server.send_signal(signal.SIGHUP)  # which it passes on as SIGTERM
        assert (server.communicate(), server.returncode) == (("", ""), 0)
    assert not any(b"trt_" in data for data in home.snapshot().values())
    assert cli.data("token", "list") == []


def test_a_taken_port_is_named(cli, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("serve", "--port", port)
    assert result.exit_code == 1
    assert f"port {port}: address already in use; choose another with --port" in result.stderr

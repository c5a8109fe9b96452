"""`connect --brain`, which points an agent at a running server."""

import subprocess

import pytest
from test_connect import LIVED_IN, findings, load, outside, put

URL = "http://127.0.0.1:3000"
TOKEN = "trt_" + "0123456789abcdef" * 3
FILES = {
    "claude-code": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
    "openclaw": ".openclaw/openclaw.json",
}
REMOTELY = ("connect", *FILES, "--brain", URL, "--token", TOKEN)


def entry(home, host):
    settings = load(home, FILES[host])
    servers = (
        settings.get("mcpServers") or settings.get("mcp_servers") or settings["mcp"]["servers"]
    )
    return servers["total-recall"]


@pytest.mark.parametrize("files", [{}, LIVED_IN], ids=["empty home", "lived-in home"])
def test_each_host_gets_its_own_form_and_disconnect_gives_back_every_byte(cli, home, files):
    put(home, files)
    before = outside(home)
    said = cli.ok(*REMOTELY, "--dry-run") + cli.ok(*REMOTELY) + cli.ok(*REMOTELY, "--json")
    headers = {"Authorization": f"Bearer {TOKEN}"}
    at = f"{URL}/mcp?agent="
    assert [entry(home, host) for host in FILES] == [
        {"type": "http", "url": at + "claude-code&project=${PWD:-}", "headers": headers},
        {
            "url": at + "codex",
            "http_headers": headers,
            "env_http_headers": {"Total-Recall-Project": "PWD"},
        },
        {"httpUrl": at + "gemini&project=${PWD}", "headers": headers},
        {"url": at + "cursor&project=${workspaceFolder}", "headers": headers},
        {"url": at + "openclaw", "transport": "streamable-http", "headers": headers},
    ]
    assert TOKEN not in said
    assert not any(TOKEN.encode() in data for data in home.snapshot().values())
    assert {(home.folder / name).stat().st_mode & 0o777 for name in FILES.values()} == {0o600}
    assert {part["action"] for part in cli.data(*REMOTELY)["parts"]} == {"unchanged"}
    assert {("ok", f"{host} takes its tools from {URL}") for host in FILES} <= set(findings(cli))
    assert "fault" not in dict(findings(cli))
    cli.ok("disconnect", *FILES)
    assert outside(home) == before


def test_an_agent_moves_between_the_program_and_the_server(cli, home):
    put(home, LIVED_IN)
    before = outside(home)
    cli.ok("connect", *FILES)
    local = outside(home)
    cli.ok(*REMOTELY)
    cli.ok(
        "connect", *FILES, "--brain", "https://example.com/mcp/", "--token", "-", input="trt_2\n"
    )
    assert entry(home, "gemini") == {
        "httpUrl": "https://example.com/mcp?agent=gemini&project=${PWD}",
        "headers": {"Authorization": "Bearer trt_2"},
    }
    cli.ok("connect", *FILES)
    assert outside(home) == local
    cli.ok("disconnect", *FILES)
    assert outside(home) == before


def test_a_file_in_a_repository_gets_a_variable_and_no_token(cli, home):
    dotfiles = home.folder / "dotfiles"
    subprocess.run(["git", "init", "-q", dotfiles], check=True)
    for folder in (".codex", ".cursor"):
        (home.folder / folder).symlink_to(dotfiles)
    said = cli.ok("connect", "codex", "cursor", "--brain", URL, "--token", TOKEN)
    assert said.count("git repository, so it got no token. Set TR_PAT") == 2
    assert entry(home, "codex")["bearer_token_env_var"] == "TR_PAT"
    assert entry(home, "cursor")["headers"] == {"Authorization": "Bearer ${env:TR_PAT}"}
    assert not any(data and TOKEN.encode() in data for data in outside(home).values())


@pytest.mark.parametrize(
    "args",
    [
        ["--brain", URL],
        ["aider", "--brain", URL],
        ["codex", "--token", "hush-hush"],
        ["codex", "--brain", URL, "--token", "hush-hush"],
        ["codex", "--brain", "localhost:3000"],
        ["codex", "--brain", f"{URL}/sign-in?token=hush-hush"],
        ["codex", "--brain", "http://me:hush-hush@example.com"],
        ["codex", "--brain", URL, "--token", "hush-hush\nX: y"],
    ],
)
def test_a_mistake_changes_nothing_and_repeats_no_secret(cli, home, args):
    result = cli("connect", *args)
    assert (result.exit_code, "hush" in result.output, outside(home)) == (2, False, {})

"""`connect` and `disconnect`, and what `doctor` makes of their work."""

import json
import os
import pty
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import json5
import pytest
import yaml

from total_recall.agents.hooks import PROTOCOLS
from total_recall.agents.hosts import WIRINGS

KEY = "sk-made-up-0123456789"
OWN_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
CLAUDE = ".claude/settings.json"
OPENCLAW = ".openclaw/openclaw.json"
LIVED_IN = {
    CLAUDE: json.dumps({"env": {"API_KEY": KEY}, "hooks": {"Stop": [OWN_HOOK]}}, indent=4),
    ".claude.json": '{"mcpServers":{},"projects":{}}',
    ".claude/CLAUDE.md": "Be brief.\n",
    ".codex/config.toml": f'# Mine\nmodel = "m"\n\n[mcp_servers.a]\nenv = {{ K = "{KEY}" }} # why',
    ".codex/hooks.json": "",
    ".gemini/settings.json": '\ufeff{\r\n\t// Dark\r\n\t"theme": "dark"\r\n}\r\n',
    OPENCLAW: f"// Mine\n{{\n  gateway: {{ auth: {{ token: '{KEY}' }} }}, // secret\n}}\n",
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}\n',
    ".config/Code/User/mcp.json": '{\n  "servers": {\n  },\n  "inputs": []\n}',
    ".aider.conf.yml": f"# Mine\nopenai-api-key: {KEY}",
}


def put(home, files):
    for name, text in files.items():
        home.write(home.folder / name, text)


def load(home, name):
    text = (home.folder / name).read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if name.endswith(".toml") else json5.loads(text)


def outside(home):
    """Every file and folder that is not the workspace's."""
    paths = (path for path in home.folder.rglob("*") if not path.is_relative_to(home.root))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def findings(cli, *options):
    found = json.loads(cli("doctor", "--json", *options).stdout)["data"]["findings"]
    return [(each["level"], each["text"]) for each in found if each["check"] == "agents"]


def program(home):
    return load(home, ".claude.json")["mcpServers"]["total-recall"]["command"]


@pytest.mark.parametrize("files", [{}, LIVED_IN], ids=["empty home", "lived-in home"])
def test_disconnect_gives_back_every_byte(cli, home, files):
    put(home, files)
    cli.ok("remember", "--rule", "Never push to main.")
    before = outside(home)
    said = cli.ok("connect", *WIRINGS, "--dry-run")
    assert outside(home) == before

    said += cli.ok("connect", *WIRINGS)
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"):
        assert "Never push to main." in home.read(home.folder / name)
    written = {path: path.stat().st_mtime_ns for path in outside(home)}
    again = cli.data("connect", *WIRINGS)
    assert {part["action"] for part in again["parts"]} == {"unchanged"}
    said += cli.ok("disconnect", *WIRINGS, "--dry-run")
    assert {path: path.stat().st_mtime_ns for path in outside(home)} == written
    assert not any(KEY.encode() in data for data in home.snapshot().values())

    said += cli.ok("disconnect", *WIRINGS)
    cli.ok("compile")
    assert outside(home) == before
    assert KEY not in said


def test_uninstalling_keeps_what_was_added_by_hand(cli, home):
    put(home, LIVED_IN)
    original = load(home, CLAUDE)
    cli.ok("connect", "claude-code")
    cli.ok("connect", "claude-code")
    settings = load(home, CLAUDE) | {"model": "large"}
    assert len(settings["hooks"]["Stop"]) == 2
    settings["hooks"]["SessionEnd"][0]["hooks"] += OWN_HOOK["hooks"]
    put(home, {CLAUDE: json.dumps(settings)})
    cli.ok("disconnect", "claude-code")
    hooks = {"Stop": [OWN_HOOK], "SessionEnd": [OWN_HOOK]}
    assert load(home, CLAUDE) == original | {"model": "large", "hooks": hooks}


def test_a_file_that_we_made_stays_once_it_holds_more(cli, home):
    cli.ok("connect", "codex", "cursor")
    later = '\n# Trusted\n[projects."/shop"]\ntrust_level = "trusted"\n'
    config = home.folder / ".codex/config.toml"
    config.write_text(config.read_text() + later)
    hooks = load(home, ".cursor/hooks.json")
    hooks["hooks"]["stop"].append({"command": "say done"})
    put(home, {".cursor/hooks.json": json.dumps(hooks)})
    cli.ok("disconnect", "codex", "cursor")
    assert config.read_text() == later
    assert load(home, ".cursor/hooks.json") == json.loads(LIVED_IN[".cursor/hooks.json"])


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { a = { command = "a" } }\n',
        "mcp_servers = {}\n",
        'mcp_servers.a.command = "a"\n[other]\n',
        "[mcp_servers]\n\n[other]\n",
    ],
)
def test_other_ways_to_write_codex_servers(cli, home, text):
    put(home, {".codex/config.toml": text})
    cli.ok("connect", "codex")
    assert load(home, ".codex/config.toml")["mcp_servers"]["total-recall"]["args"][0] == "mcp"
    cli.ok("disconnect", "codex")
    assert load(home, ".codex/config.toml") == tomllib.loads(text)


def test_commands_are_absolute_and_quoted(cli, home):
    odd = home.folder / "Ana's $notes; x"
    cli.ok("init", "--workspace", odd.name)
    cli.ok("connect", "claude-code", "gemini", "--workspace", odd.name)
    assert Path(program(home)).is_absolute()
    assert os.access(program(home), os.X_OK)
    for host, name, timeout in (
        ("claude-code", CLAUDE, 10),
        ("gemini", ".gemini/settings.json", 1e4),
    ):
        hooks = load(home, name)["hooks"]
        assert {event: group.get("matcher", "") for event, [group] in hooks.items()} == PROTOCOLS[
            host
        ].events
        [hook] = hooks["SessionStart"][0]["hooks"]
        assert shlex.split(hook["command"]) == [
            program(home),
            "hook",
            host,
            "--workspace",
            str(odd),
        ]
        assert hook["timeout"] == timeout
    server = load(home, ".gemini/settings.json")["mcpServers"]["total-recall"]
    assert server["args"] == ["mcp", "--workspace", str(odd), "--agent", "gemini"]


@pytest.mark.parametrize(
    ("host", "name", "text", "reason"),
    [
        ("claude-code", CLAUDE, f'{{\n"key": "{KEY}" "x"}}', "not valid JSON near line 2"),
        ("claude-code", CLAUDE, "[]", "not a JSON object"),
        ("claude-code", CLAUDE, "{} /* open", "not valid JSON"),
        ("claude-code", CLAUDE, '{"hooks": null}', "hooks is not an object"),
        ("claude-code", CLAUDE, '{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        ("codex", ".codex/config.toml", f"key = {KEY}", "not valid TOML near line 1"),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": {"total-recall": {}}}', "did not write"),
        ("cursor", ".cursor/skills/total-recall/SKILL.md", "Mine", "did not write"),
        ("aider", ".aider.conf.yml", "read: NOTES.md\n", "has a `read` setting already"),
    ],
)
def test_a_file_that_cannot_be_changed_is_left_alone(cli, home, host, name, text, reason):
    put(home, {name: text})
    result = cli("connect", host, "gemini")
    assert result.exit_code == 1
    assert f"{name} was left alone" in result.stderr
    assert reason in result.stderr
    assert KEY not in result.output
    assert "hooks" in load(home, ".gemini/settings.json")
    cli("disconnect", host)
    assert home.read(home.folder / name) == text


def test_a_path_that_is_not_utf8_stays_out_of_the_settings(cli, home):
    put(home, {".codex/config.toml": 'model = "m"\n'})
    result = cli("connect", "codex", "--workspace", "caf\udce9")
    assert (result.exit_code, "is not UTF-8" in result.stderr) == (1, True)
    assert load(home, ".codex/config.toml") == {"model": "m"}


def test_a_hook_that_was_pasted_twice_leaves_no_empty_group(cli, home):
    cli.ok("connect", "claude-code")
    settings = load(home, CLAUDE)
    for [group] in settings["hooks"].values():
        group["hooks"] *= 2
    put(home, {CLAUDE: json.dumps(settings | {"theme": "dark"})})
    cli.ok("disconnect", "claude-code")
    assert load(home, CLAUDE) == {"theme": "dark"}


def test_links_and_modes_are_kept(cli, home):
    real = home.write(home.folder / "dotfiles/claude.json", "{}\n")
    real.chmod(0o640)
    (home.folder / ".claude").mkdir()
    (home.folder / CLAUDE).symlink_to(real)
    cli.ok("connect", "claude-code")
    assert "hooks" in json.loads(real.read_text())
    cli.ok("disconnect", "claude-code")
    assert (home.folder / CLAUDE).is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("{}\n", 0o640)


def test_variables_move_the_folders(cli, home):
    names = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCLAW_STATE_DIR")
    os.environ.update({name: str(home.folder / "moved" / name) for name in names})
    cli.ok("connect", "claude-code", "codex", "gemini", "openclaw")
    assert sorted(os.listdir(home.folder)) == [".total-recall", "moved"]
    for name in (".claude.json", "hooks.json", ".gemini/settings.json", "openclaw.json"):
        assert any((home.folder / "moved" / folder / name).exists() for folder in names)
    del os.environ["CODEX_HOME"]
    assert "also connected in" in cli.ok("disconnect", "codex")


def test_without_a_name_it_shows_its_plan(cli, home):
    assert "Found no agent" in cli.ok("connect")
    put(home, {".codex/config.toml": "", ".gemini/antigravity/x": ""})
    before = outside(home)
    assert "add --yes" in cli.ok("connect")
    assert list(cli.data("connect")["notes"]) == ["antigravity", "codex"]
    assert outside(home) == before
    assert "/hooks" in cli.ok("connect", "--yes")
    assert "hooks" in load(home, ".codex/hooks.json")
    assert "--yes" not in cli.ok("connect")


@pytest.mark.parametrize(("answer", "connects"), [(b"y\n", True), (b"\n", False)])
def test_on_a_terminal_it_asks(cli, home, answer, connects):
    (home.folder / ".cursor").mkdir()
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    cli.start("connect", stdin=theirs, stderr=theirs).communicate(timeout=60)
    assert b"Go ahead?" in os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert (home.folder / ".cursor/hooks.json").exists() == connects


def test_later_rules_reach_a_connected_agent(cli, home):
    cli.ok("connect", "gemini", "antigravity", "aider")
    cli.ok("disconnect", "gemini")  # Antigravity reads the same file
    cli.ok("remember", "--rule", "Never push to main.")
    cli.ok("compile")
    [read_by_aider] = yaml.safe_load(home.read(home.folder / ".aider.conf.yml"))["read"]
    for path in (home.folder / ".gemini/GEMINI.md", read_by_aider):
        assert "Never push to main." in home.read(path)


def test_rules_that_only_compile_wrote_outlast_a_disconnect(cli, home):
    cli.ok("remember", "--rule", "Never push to main.")
    cli.ok("compile", "--agent", "gemini", "--connect")
    assert "Nothing to remove" in cli.ok("disconnect", "antigravity")
    assert "Never push to main." in home.read(home.folder / ".gemini/GEMINI.md")


def test_a_moved_install_is_noticed_and_repaired_in_place(cli, home):
    put(home, LIVED_IN)
    hosts = ("openclaw", "claude-code", "codex")
    cli.ok("connect", *hosts)
    put(home, {CLAUDE: home.read(home.folder / CLAUDE).replace('"timeout": 10', '"timeout": 4')})
    before, real = outside(home), program(home).encode()
    for path, data in before.items():
        if data:
            path.write_bytes(data.replace(real, b"/gone/bin/total-recall"))
    for host in hosts:
        assert ("fault", f"{host} starts /gone/bin/total-recall, which has moved") in findings(cli)
    cli.ok("connect", *hosts)
    assert outside(home) == before


def test_a_moved_workspace_is_noticed_and_repaired(cli, home):
    cli.ok("connect", "cursor")
    option = ("--workspace", shutil.move(home.root, home.folder / "new"))
    assert findings(cli, *option) == [("fault", f"cursor uses {home.root}, which has moved")]
    cli.ok("connect", "cursor", *option)
    assert findings(cli, *option) == [("ok", "cursor is connected")]


def test_another_workspace_is_not_disconnected(cli, home):
    cli.ok("connect", "cursor")
    cli.ok("init", "--workspace", "other")
    assert f"takes the place of {home.root}" in cli.ok("connect", "cursor", "--workspace", "other")
    assert "name that with --workspace" in cli.ok("disconnect", "cursor")
    assert len(load(home, ".cursor/hooks.json")["hooks"]["stop"]) == 1
    cli.ok("disconnect", "cursor", "--workspace", "other")
    assert not (home.folder / ".cursor/hooks.json").exists()


def test_doctor_notices_a_missing_hook(cli, home):
    (home.folder / ".claude").mkdir()
    assert findings(cli) == [("advice", "not connected: claude-code")]
    cli.ok("connect", "claude-code")
    assert findings(cli) == [("ok", "claude-code is connected")]
    settings, path = load(home, CLAUDE), home.folder / CLAUDE
    del settings["hooks"]["Stop"]
    path.write_text(json.dumps(settings))
    assert findings(cli) == [("fault", f"claude-code: hooks incomplete or out of date in {path}")]
    path.unlink()
    assert findings(cli) == [("fault", f"claude-code: hooks missing from {path}")]


def test_doctor_notices_hooks_that_codex_has_not_approved(cli, home):
    cli.ok("connect", "codex")
    [(level, text)] = findings(cli)
    assert (level, text.partition(",")[0]) == (
        "fault",
        "codex skips hooks that are not approved: SessionStart",
    )
    with (home.folder / ".codex/config.toml").open("a") as file:
        file.write(f'[hooks.state."{home.folder}/.codex/hooks.json:stop:0:0"]\ntrusted_hash = "x"')
    [(_, unapproved), changed] = findings(cli)
    assert "Stop" not in unapproved
    assert changed == ("advice", "codex approved other versions of hooks: Stop")


def test_openclaw_keeps_its_choice_of_other_hooks(cli, home):
    put(home, {OPENCLAW: "{hooks: {internal: {enabled: true}}}"})
    cli.ok("connect", "openclaw")
    assert load(home, OPENCLAW)["hooks"] == {"internal": {"enabled": True}}
    put(home, {OPENCLAW: "{hooks: {internal: {enabled: false}}}"})
    assert "hooks.internal.enabled is false" in cli("connect", "openclaw").stderr
    assert load(home, OPENCLAW)["hooks"] == {"internal": {"enabled": False}}


@pytest.mark.skipif(not shutil.which("node", path="/usr/bin:/bin"), reason="needs Node.js")
def test_openclaw_handler_passes_on_nothing_but_the_session(cli, home):
    cli.ok("connect", "claude-code", "openclaw")
    told = "## Rules\n- Be brief.\n\n## Notes\n- Known."
    reply = json.dumps({"hookSpecificOutput": {"additionalContext": told}})
    stub = home.write(
        home.folder / "stub", f"#!/bin/sh\ncat >>sent; echo >>sent; printf %s '{reply}'\n"
    )
    stub.chmod(0o700)
    handler = home.read(home.folder / ".openclaw/hooks/total-recall/handler.js")
    script = f"""{handler.replace(program(home), str(stub))}
        const rules = {{name: "AGENTS.md", content: "- Be brief."}};
        const context = {{cfg: "{KEY}", sessionId: "s1", bootstrapFiles: [rules]}};
        await handle({{type: "agent", sessionKey: "agent:main:main", context}});
        await handle({{type: "agent", sessionKey: "agent:main:chat:group:7", context}});
        await handle({{type: "message", sessionKey: "agent:main:main", context}});
        console.log(JSON.stringify(context.bootstrapFiles.map((file) => file.content)));"""
    pushed = subprocess.check_output(["node", "--input-type=module", "-e", script])
    assert json.loads(pushed) == ["- Be brief.", "## Notes\n- Known."]
    assert list(map(json.loads, home.read(home.folder / "sent").splitlines())) == [
        {"hook_event_name": name, "session_id": "s1"} for name in ("SessionStart", "Stop")
    ]


def test_connect_creates_a_missing_workspace_only_when_it_goes_ahead(cli, home):
    put(home, {CLAUDE: "{}"})
    root = home.folder / "new"
    cli.ok("connect", "--workspace", root)
    cli.ok("connect", "claude-code", "--dry-run", "--workspace", root)
    assert not root.exists()
    assert f"New workspace: {root}" in cli.ok("connect", "claude-code", "--workspace", root)
    assert (root / "config/aie.yaml").exists()
    cli.ok("disconnect", "claude-code", "--yes", "--workspace", root)
    assert load(home, CLAUDE) == {}


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude-code", CLAUDE, '{"disableAllHooks": true}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
    ],
)
def test_doctor_sees_that_all_hooks_are_switched_off(cli, home, host, name, text):
    put(home, {name: text})
    cli.ok("connect", host)
    assert ("fault", f"{host} has all hooks switched off") in findings(cli)

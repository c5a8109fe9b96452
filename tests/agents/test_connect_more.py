"""Agents that share files, rename them, or speak a hook protocol of their own."""

import json

import pytest
from hook_client import Agent, run_hook, settle
from test_connect import load, outside

RULE = "Never push to the branch called lighthouse."


@pytest.fixture(autouse=True)
def rule(cli, home):
    cli.ok("remember", "--rule", RULE)


@pytest.mark.parametrize("order", [("copilot", "vscode"), ("vscode", "copilot")])
def test_shared_hooks_stay_until_the_last_of_their_agents_goes(cli, home, order):
    before = outside(home)
    cli.ok("connect", "copilot")
    cli.ok("connect", "vscode")
    cli.ok("disconnect", order[0])
    assert "PreToolUse" not in load(home, ".copilot/hooks/total-recall.json")["hooks"]
    cli.ok("disconnect", order[1])
    assert not any(path.is_file() for path in outside(home).keys() - before.keys())


def test_windsurf_gets_its_old_and_its_new_files(cli, home):
    before = outside(home)
    cli.ok("connect", "windsurf")
    for name in (".codeium/windsurf/mcp_config.json", ".config/devin/mcp_config.json"):
        assert "total-recall" in load(home, name)["mcpServers"]
    assert RULE in home.read(home.folder / ".config/devin/AGENTS.md")
    cli.ok("disconnect", "windsurf")
    assert outside(home) == before


@pytest.mark.parametrize("names", ["AGENTS.md", ["AGENTS.md", "CONTEXT.md"]])
def test_gemini_gets_its_rules_in_the_file_that_it_loads(cli, home, names):
    home.write(home.folder / ".gemini/settings.json", json.dumps({"context": {"fileName": names}}))
    cli.ok("connect", "gemini")
    assert RULE in home.read(home.folder / ".gemini/AGENTS.md")
    assert not (home.folder / ".gemini/GEMINI.md").exists()
    assert RULE not in Agent(home, "gemini").begin()


def test_a_project_that_renames_geminis_file_gets_the_rule_from_the_hook(cli, home):
    cli.ok("connect", "gemini")
    assert RULE not in Agent(home, "gemini").begin()
    home.write(home.folder / "shop/.gemini/settings.json", '{"context": {"fileName": "AGENTS.md"}}')
    assert RULE in Agent(home, "gemini", "two").begin()


@pytest.mark.parametrize("host", ["copilot", "qwen", "pi", "opencode"])
def test_the_context_comes_once_and_again_after_a_compaction(home, host):
    agent = Agent(home, host)
    assert agent.begin().count(RULE) == 1
    assert not agent.ask()
    assert RULE in agent.send("PreCompact") + agent.start("compact") + agent.ask()


def test_copilot_is_answered_at_the_top_level(home):
    agent = Agent(home, "copilot")
    agent.begin()
    event = agent.event("SessionStart", source="new", session_id="two")
    assert RULE in json.loads(run_hook("copilot", input=event).stdout)["additionalContext"]


@pytest.mark.parametrize("registered_for", ["copilot", "claude-code"])
def test_vscode_gets_its_news_after_a_tool_since_it_drops_them_at_a_prompt(
    cli, home, registered_for
):
    agent = Agent(home, registered_for)
    agent.transcript = home.folder / "workspaceStorage/9f/GitHub.copilot-chat/transcripts/one.jsonl"
    assert RULE in agent.start("new") + agent.send("PostToolUse")
    cli.ok("remember", "--rule", "Always sign the okapi commits.")
    assert not agent.ask("Shall I sign the okapi commits?")
    agent.send("Stop")
    assert "okapi" in agent.send("PreCompact") + agent.send("PostToolUse")


def test_antigravity_is_told_before_its_first_call_only(cli, home):
    def told(number):
        event = {
            "invocationNum": number,
            "conversationId": "c1",
            "workspacePaths": [str(home.folder)],
        }
        answer = json.loads(run_hook("antigravity", input=event).stdout)
        settle(home)
        return "".join(step["ephemeralMessage"] for step in answer.get("injectSteps", ()))

    Agent(home).begin()
    assert not told(1)
    assert RULE in told(0)
    assert not told(0)
    cli.ok("connect", "antigravity")
    [hook] = load(home, ".gemini/config/plugins/total-recall/hooks.json")["total-recall"][
        "PreInvocation"
    ]
    assert hook["type"] == "command"
    assert load(home, ".gemini/config/plugins/total-recall/plugin.json")["name"] == "total-recall"


def test_a_file_that_gemini_no_longer_loads_is_not_left_with_old_rules(cli, home):
    cli.ok("connect", "gemini")
    settings = load(home, ".gemini/settings.json") | {"context": {"fileName": "CTX.md"}}
    home.write(home.folder / ".gemini/settings.json", json.dumps(settings))
    cli.ok("compile")
    assert RULE in home.read(home.folder / ".gemini/CTX.md")
    cli.ok("disconnect", "gemini")
    assert not list(home.folder.glob(".gemini/*.md"))

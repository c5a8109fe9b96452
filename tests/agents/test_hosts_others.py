"""What is particular to Aider, Antigravity and VS Code."""

import json

import pytest
from test_hosts import archived
from test_hosts_coding_agents import TIME, write

AIDER = (
    "\n# aider chat started at 2031-04-07 08:00:00\n\n> Aider v0.86  \n\n"
    "#### /add tax.py  \n> Added tax.py to the chat  \n\n"
    "#### Prices are in cents.  \n#### Always.  \n\n"
    "Noted.\n#### Plan\n```\n#### not a prompt  \n> nor output\n```\n\n> Tokens: 2k sent  \n\n"
    "#### /ask Why cents?  \n\n```\ncut off\n"
    "\n# aider chat started at 2031-04-08 08:00:00\n\n#### Why cents?  \n"
)
CHATS = ".config/Code/User/workspaceStorage/9f"


def test_aider_is_read_in_the_listed_folders(cli, home):
    path = home.write(home.folder / "code/shop/.aider.chat.history.md", AIDER)
    home.configure(hosts={"aider_folders": ["~/code"]})
    cli.ok("observer")
    path.write_text(f"{AIDER}\nRounding.\n")
    cli.ok("observer")
    assert archived(home) == [
        "Prices are in cents.\nAlways.",
        "Noted.\n#### Plan\n```\n#### not a prompt  \n> nor output\n```",
        "Why cents?",
        "```\ncut off",
        "Why cents?",
        "Rounding.",
    ]
    assert archived(home, "role") == ["user", "assistant"] * 3
    assert all(project.endswith("code/shop") for project in archived(home, "project"))


def test_aider_is_found_in_a_given_folder(cli, home):
    home.write(home.folder / "shop/.aider.chat.history.md", AIDER.replace("  \n", "\r\n"))
    cli.ok("observer", "shop")
    assert archived(home)[0] == "Prices are in cents.\nAlways."


def antigravity(home, program="cli"):
    steps = [
        ("USER_EXPLICIT", "USER_INPUT", "<USER_REQUEST>\nUse uv.\n</USER_REQUEST>\n<META>x</META>"),
        ("SYSTEM", "USER_INPUT", "Go on."),
        ("MODEL", "RUN_COMMAND", "failed with exit code: 2"),
        ("MODEL", "PLANNER_RESPONSE", "Done."),
    ]
    records = [
        {"step_index": index, "source": source, "type": kind, "created_at": TIME, "content": text}
        for index, (source, kind, text) in enumerate(steps)
    ]
    logs = f".gemini/antigravity-{program}/brain/c1/.system_generated/logs"
    write(home, f"{logs}/transcript_full.jsonl", *records)
    write(home, f"{logs}/transcript.jsonl", records[-1] | {"content": "Do"})


@pytest.mark.parametrize("program", ["cli", "ide"])
def test_antigravity_keeps_the_request_and_the_reply(cli, home, program):
    antigravity(home, program)
    cli.ok("observer")
    assert archived(home) == ["Use uv.", "Done."]
    assert set(archived(home, "session")) == {"c1"}


def test_antigravity_is_left_out_while_a_project_is_excluded(cli, home):
    antigravity(home)
    home.configure(privacy={"exclude_projects": ["diary"]})
    cli.ok("observer")
    assert archived(home) == []


def test_antigravity_is_filed_under_the_folder_that_it_recorded(cli, home):
    antigravity(home)
    home.configure(privacy={"exclude_projects": ["diary"]})
    listed = {"conversations": {"c1": {"summary": {"WorkspaceURIs": ["file:///srv/my%20shop"]}}}}
    write(home, ".gemini/antigravity-cli/cache/conversation_metadata.json", listed)
    cli.ok("observer")
    assert archived(home, "project") == ["/srv/my shop"] * 2


def request(id, text, **fields):
    return {"requestId": id, "timestamp": 1933315200000, "message": {"text": text}, **fields}


def test_vscode_patches_are_replayed_and_a_reply_waits_for_its_end(cli, home):
    write(home, f"{CHATS}/workspace.json", {"folder": f"file://{home.folder}/my%20shop"})
    patches = [
        {"kind": 0, "v": {"sessionId": "v1", "requests": []}},
        {"kind": 2, "k": ["requests"], "v": [request("r1", "Use uv.")]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "Swi"}]},
    ]
    write(home, f"{CHATS}/chatSessions/v1.jsonl", *patches)
    cli.ok("observer")
    parts = [{"kind": "thinking", "value": "Hm."}, {"value": "Switched."}]
    patches += [
        {"kind": 2, "k": ["requests", 0, "response"], "v": parts, "i": 0},
        {"kind": 1, "k": ["requests", 5, "result"], "v": {}},
        {"kind": 1, "k": ["requests", 0, "result"], "v": {}},
    ]
    write(home, f"{CHATS}/chatSessions/v1.jsonl", *patches)
    assert "line 5 changes something" in cli("observer").stderr
    assert archived(home) == ["Use uv.", "Switched."]
    assert all(project.endswith("my shop") for project in archived(home, "project"))


@pytest.mark.parametrize("indent", [None, 2])
def test_vscode_whole_chats_are_detected(cli, home, indent):
    turn = request("r1", "Use uv.", result={}, response=[{"value": "Done."}])
    chat = {"responderUsername": "Copilot", "sessionId": "v1", "requests": [turn]}
    cli.ok("observer", home.write(home.folder / "chat.json", json.dumps(chat, indent=indent)))
    assert archived(home) == ["Use uv.", "Done."]


@pytest.mark.parametrize(
    ("name", "host", "opening"),
    [("antigravity", "antigravity", "In your scratch"), ("vscode-copilot", "vscode", "Take a")],
)
def test_real_transcripts(cli, home, samples, name, host, opening):
    cli.ok("observer", samples / "public" / name)
    assert archived(home, "host") == [host, host]
    assert archived(home)[0].startswith(opening)

"""What is particular to Claude Code, Codex, Gemini CLI and Cursor."""

import hashlib
import json
import sqlite3
import sys
from contextlib import closing

import pytest
from test_hosts import archived

TIME = "2031-04-07T08:00:00Z"
UUID = "7c1e0000-0000-4000-8000-00000000000"


def write(home, name, *records):
    return home.write(home.folder / name, "".join(json.dumps(record) + "\n" for record in records))


def claude(id, content, type="user", **fields):
    head = {"type": type, "uuid": id, "sessionId": "s1", "timestamp": TIME}
    return head | {"message": {"role": type, "content": content}} | fields


def queued(id, prompt):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt}
    return {"type": "attachment", "uuid": id, "attachment": attachment}


def test_claude_code_keeps_only_what_was_typed(cli, home):
    write(
        home,
        ".claude/projects/shop/s1.jsonl",
        claude("1", "<system-reminder>Be brief.</system-reminder>\nUse uv here."),
        queued("2", "and pin Python"),
        queued("3", "<task-notification>done</task-notification>"),
        claude("4", "<command-name>/fix</command-name><command-args>the tax rate</command-args>"),
        claude("5", "<local-command-stdout>ok</local-command-stdout>"),
        claude("6", "Expanded command", isMeta=True),
        claude("7", "A task for a subagent", isSidechain=True),
        claude("8", "From another agent", origin={"kind": "peer"}),
        claude("9", "Use uv here.", "api-request-blob"),
        claude("10", [{"type": "text", "text": "[Request interrupted by user]"}]),
        claude("11", "API Error", "assistant", isApiErrorMessage=True),
        claude("12", [{"type": "thinking", "thinking": "Hm."}], "assistant"),
    )
    cli.ok("observer")
    assert archived(home) == ["Use uv here.", "and pin Python", "/fix the tax rate"]
    assert set(archived(home, "origin")) == {"user"}


def test_claude_code_resumes_repeat_nothing_and_short_ids_do_not_collide(cli, home):
    later = {"sessionId": "s2", "timestamp": "2031-04-07T09:00:00Z"}
    write(home, ".claude/projects/shop/s1.jsonl", claude(f"{UUID}1", "Hello"), claude("u1", "Yes"))
    write(
        home,
        ".claude/projects/shop/s2.jsonl",
        claude(f"{UUID}1", [{"type": "text", "text": "Hello"}], **later),
        claude("u1", "Yes", **later),
    )
    cli.ok("observer")
    assert archived(home) == ["Hello", "Yes", "Yes"]


def codex(kind, time=TIME, **payload):
    return {"timestamp": time, "type": kind, "payload": payload}


def codex_prompt(text, time=TIME):
    content = [{"type": "input_text", "text": text}]
    return [
        codex("response_item", time, type="message", role="user", content=content),
        codex("event_msg", time, type="user_message", message=text),
    ]


def test_codex_legacy_rollouts_forks_and_subagents(cli, home):
    parent, later = codex("session_meta", id="t1"), "2031-04-07T09:00:00Z"
    write(home, ".codex/sessions/1.jsonl", parent, *codex_prompt("Yes"), *codex_prompt("Yes"))
    write(
        home,
        ".codex/sessions/2.jsonl",
        codex("session_meta", id="t2", forked_from_id="t1"),
        parent,
        *codex_prompt("Yes", later),
        *codex_prompt("# Context from my IDE setup:\na.py\n## My request for Codex:\nUse cents."),
    )
    subagent = codex("session_meta", id="t3", source={"subagent": "review"})
    write(home, ".codex/sessions/3.jsonl", subagent, *codex_prompt("Review this."))
    write(home, ".codex/sessions/4.jsonl", codex("session_meta", id="t4"), *codex_prompt("Yes"))
    cli.ok("observer")
    assert archived(home) == ["Yes", "Yes", "Use cents.", "Yes"]
    assert archived(home, "session") == ["t1", "t1", "t2", "t4"]


def test_codex_without_events_falls_back_on_what_the_model_saw(cli, home):
    texts = ("# AGENTS.md instructions", "<environment_context>x</environment_context>", "Go on.")
    write(home, ".codex/sessions/1.jsonl", *(codex_prompt(text)[0] for text in texts))
    cli.ok("observer")
    assert archived(home) == ["Go on."]


def test_gemini_twins_commands_and_a_project_known_by_its_hash(cli, home):
    hashed = hashlib.sha256(b"/home/ana/shop").hexdigest()
    chats, header = f".gemini/tmp/{hashed}/chats", {"sessionId": "g1", "projectHash": hashed}
    texts = ["Deploy from main.", "/stats", "/srv/shop is the root.", "?"]
    messages = [
        {"id": f"m{number}", "timestamp": TIME, "type": "user", "content": text}
        for number, text in enumerate(texts)
    ]
    write(home, ".gemini/projects.json", {"projects": {"/home/ana/shop": "shop"}})
    home.write(
        home.folder / chats / "a.json", json.dumps(header | {"messages": messages}, indent=2)
    )
    cli.ok("observer")
    reply = {"id": "m9", "type": "gemini", "content": "Understood."}
    write(home, f"{chats}/a.jsonl", header, *messages, {"$set": {"messages": [*messages, reply]}})
    write(home, f"{chats}/b.jsonl", header | {"kind": "subagent"}, reply | {"content": "A task."})
    cli.ok("observer")
    assert archived(home) == ["Deploy from main.", "/srv/shop is the root.", "Understood."]
    assert set(archived(home, "project")) == {"/home/ana/shop"}


def cursor(role, text):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def test_cursor_rewrites_repeat_nothing_and_its_folder_is_recovered(cli, home):
    folder = home.folder / "my-shop" / "web_app"
    folder.mkdir(parents=True)
    slug = str(folder).strip("/").replace("/", "-").replace("_", "-")
    name = f".cursor/projects/{slug}/agent-transcripts/c1/c1.jsonl"
    yes = cursor("user", "<user_query>Yes</user_query>")
    write(home, name, yes, {"type": "turn_ended"}, cursor("assistant", "Done."))
    write(home, name.replace("c1.jsonl", "subagents/c2.jsonl"), cursor("user", "A task."))
    cli.ok("observer")
    write(home, name, cursor("user", "Yes"), cursor("assistant", "Done."), yes)
    cli.ok("observer")
    assert archived(home) == ["Yes", "Done.", "Yes"]
    assert set(archived(home, "project")) == {str(folder.resolve())}


def test_cursor_text_transcripts(cli, home):
    text = (
        "user:\n<user_query>\nKeep tabs.\n</user_query>\n\nassistant:\n[Thinking] Hm.\n"
        "[Tool call] Shell\n  command: make\n[Tool result] Shell\nTabs are kept.\n"
    )
    cli.ok("observer", home.write(home.folder / "c1.txt", text))
    assert archived(home) == ["Keep tabs.", "Tabs are kept."]


def put(path, table, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            f"CREATE TABLE IF NOT EXISTS {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
        )
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        database.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)


def test_cursor_editor_chats_are_read_once_they_are_whole(cli, home):
    settings = "Library/Application Support" if sys.platform == "darwin" else ".config"
    user = home.folder / settings / "Cursor" / "User"
    database = user / "globalStorage" / "state.vscdb"
    write(home, user / "workspaceStorage/w1/workspace.json", {"folder": "file:///srv/my%20shop"})
    listed = {"composer.composerData": {"allComposers": [{"composerId": "c1"}]}}
    put(user / "workspaceStorage/w1/state.vscdb", "ItemTable", listed)
    headers = [{"bubbleId": "b"}, {"bubbleId": "a"}]
    for status, reply in (("generating", "Tabs"), ("completed", "Tabs are kept.")):
        rows = {
            "bubbleId:c1:a": {"type": 2, "text": reply},
            "bubbleId:c1:b": {"type": 1, "text": "Keep tabs."},
            "composerData:c1": {"status": status, "fullConversationHeadersOnly": headers},
        }
        put(database, "cursorDiskKV", rows)
        cli.ok("observer")
    cli.ok("observer", write(home, "c1.jsonl", cursor("user", "Keep tabs.")))
    assert archived(home) == ["Keep tabs.", "Tabs are kept."]
    assert set(archived(home, "project")) == {"/srv/my shop"}


@pytest.mark.parametrize(
    ("entrypoint", "second", "origin"),
    [
        ("sdk-ts", 40, "user"),
        ("sdk-ts", 11, "agent"),
        ("sdk-cli", 40, "agent"),
        ("sdk-py", 40, "agent"),
    ],
)
def test_a_person_behind_the_sdk_is_known_by_the_pause(cli, home, entrypoint, second, origin):
    def at(second):
        return {"timestamp": f"2031-04-07T08:00:{second:02}Z", "entrypoint": entrypoint}

    write(
        home,
        ".claude/projects/shop/s1.jsonl",
        claude(
            "1", "<system_instruction>You are in an editor.</system_instruction>Add tax.", **at(0)
        ),
        claude("2", "Done.", "assistant", **at(10)),
        claude("3", "Always round down.", **at(second)),
    )
    cli.ok("observer")
    assert archived(home) == ["Add tax.", "Done.", "Always round down."]
    assert archived(home, "origin") == ["agent", "agent", origin]

"""The ways in that test_secrets.py leaves out. That test follows the rest of the pipeline."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from itertools import cycle

import pytest
import zstandard
from credentials import COMMIT, leaked
from plugin_helpers import install as install_plugin
from plugin_helpers import make_plugin
from secret_inputs import BATCHES, EVERY, TIME, WORDS, World, jsonl, said
from sensor_helpers import install
from transcript_databases import DATABASE, SCHEMA
from usage_records import claude, codex, counter, gemini

from total_recall import Memory
from total_recall.core.clock import now

ON = {"enabled": True}
MARKED = [f"viahere {COMMIT} {text}" for text in BATCHES]
WAYS = []


def way_in(plant):
    WAYS.append(plant)
    return plant


def printing(world, name, text):
    return f"print(open({str(world.file(name, text))!r}).read())"


@way_in
def himalaya(world, serve):
    envelopes = [
        {"id": word, "subject": text, "from": {"name": text, "addr": f"{word}@example.test"}}
        for word, text in zip(WORDS, MARKED, strict=False)
    ]
    envelopes += [{"id": id, "subject": id, "from": WORDS[0]} for id in ("whole", "failing")]
    program = f"""
if args[0] == "envelope": {printing(world, "envelopes", json.dumps(envelopes))}
elif args[-1] == "failing": sys.exit(open({str(world.file("error", said("it")))!r}).read())
else: {printing(world, "mail", f"From: {WORDS[1]}{chr(10) * 2}{said('it')}")}
"""
    install(world.home, "himalaya", program)
    world.home.configure(connectors={"ionos": ON | {"max_messages": 200}})
    world.run("sensor-sweep")


@way_in
def google_calendar(world, serve):
    events = [
        dict.fromkeys(("id", "summary", "location", "description", "status"), text)
        | {
            "start": {"dateTime": f"2031-04-09T{number % 24:02}:00:00Z"},
            "organizer": {"displayName": text, "email": f"{word}@example.test"},
            "attendees": [{"email": f"{each}@example.test"} for each in WORDS[number::10]],
        }
        for number, (word, text) in enumerate(zip(WORDS, MARKED, strict=False))
    ]
    unreadable = [{"id": text, "summary": text, "start": {"date": text}} for text in EVERY]
    install(world.home, "gog", printing(world, "gog", json.dumps({"events": events + unreadable})))
    world.home.configure(connectors={"calendar": ON | {"provider": "gog"}})
    world.run("sensor-sweep")


@way_in
def todoist_api(world, serve):
    server = serve()
    tasks = [{"id": text, "content": text, "due": {"date": "2031-04-08"}} for text in MARKED]
    tasks += [{"id": text, "content": text, "due": {"date": text}} for text in BATCHES]
    server.script({"results": tasks}, said("it"))
    world.home.configure(connectors={"todoist": ON | {"token": "made-up", "base_url": server.url}})
    world.run("sensor-sweep")
    world.run("sensor-sweep", statuses=(1,))


def openclaw_events(word):
    sender = {"senderIsOwner": False, "senderName": word}
    messages = (
        {"role": "user", "content": said("viahere")},
        {"role": "user", "content": said("it"), "__openclaw": sender},
        {"role": "assistant", "content": said("it"), "model": word, "usage": {"output": 1}},
    )
    records = [
        {"id": f"{word} {len(each)}", "timestamp": TIME, "message": each} for each in messages
    ]
    return jsonl([{"type": "session", "id": word}, *records]).encode()


@way_in
def openclaw_database(world, serve):
    """Plain, packed and unreadable rows, and sessions that were removed."""
    path = world.inputs / DATABASE
    path.parent.mkdir(parents=True)
    world.home.set_variables(OPENCLAW_STATE_DIR=world.inputs / ".openclaw")
    with closing(sqlite3.connect(path, isolation_level=None)) as store:
        store.executescript(SCHEMA)

        def insert(table, *row):
            store.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

        plain, packed, removed, generation = WORDS[:4]
        for seq, line in enumerate([*openclaw_events(plain).splitlines(), said("it").encode()]):
            insert("transcript_events", plain, seq, line.decode(), None)
        for seq, line in enumerate(openclaw_events(packed).splitlines()):
            insert("transcript_events", packed, seq, None, zstandard.compress(line))
        insert("session_windows", plain, f"agent:main:{WORDS[4]}")
        insert("transcript_rewrite_watermarks", plain, generation)
        blob = zstandard.compress(openclaw_events(removed) + said("it").encode())
        insert("session_transcript_archives", removed, generation, WORDS[4], "zstd", blob)
    assert json.loads(world.run("observer", "--json"))["data"]["archived"] == 9
    world.run("usage")


@way_in
def usage_of_agents(world, serve):
    """Ids and the names of models are all that it keeps."""
    id, parent, model = WORDS[:3]
    header = codex("session_meta", id=id, forked_from_id=parent)
    turn = codex("turn_context", turn_id=id, model=model)
    transcripts = {
        "CLAUDE_CONFIG_DIR": ("projects/shop/a", [claude(id, 1, model, uuid=parent)]),
        "CODEX_HOME": ("sessions/rollout-1", [header, turn, counter(1)]),
        "GEMINI_CLI_HOME": (
            ".gemini/tmp/shop/chats/session-1",
            [{"sessionId": parent}, gemini(id) | {"model": model}],
        ),
        "OPENCLAW_STATE_DIR": (
            "agents/main/sessions/a",
            map(json.loads, openclaw_events(id).splitlines()),
        ),
    }
    for variable, (name, records) in transcripts.items():
        path = world.file(f"{variable}/{name}.jsonl", jsonl(records))
        os.utime(path, (now().timestamp(),) * 2)
        world.home.set_variables(**{variable: world.inputs / variable})
    assert json.loads(world.run("usage", "--json"))["data"]["agents"]["total"]["requests"] == 4


@way_in
def packed_transcript(world, serve):
    path = world.file("chat.jsonl.zst", "")
    path.write_bytes(zstandard.compress(openclaw_events(WORDS[0])))
    world.run("observer", path)


@way_in
def transcripts_that_are_one_document(world, serve):
    request = {"requestId": WORDS[0], "message": {"text": said("viahere")}, "timestamp": TIME}
    message = {"id": WORDS[1], "type": "user", "content": said("it"), "timestamp": TIME}
    documents = {
        "vscode.json": {"responderUsername": WORDS[2], "requests": [request]},
        "gemini.json": {"sessionId": WORDS[3], "projectHash": WORDS[4], "messages": [message]},
    }
    paths = [world.file(name, json.dumps(each, indent=1)) for name, each in documents.items()]
    paths += [world.file("cursor.txt", f"user:\n{said('it')}\nassistant:\n{said('that')}\n")]
    assert json.loads(world.run("observer", *paths, "--json"))["data"]["archived"] == 4


@way_in
def python_api(world, serve):
    fields = ("id", "session", "name", "content")
    Memory().add([dict.fromkeys(fields, text) | {"role": "user"} for text in MARKED])
    world.keep("recall", repr(Memory().recall(f"viahere {WORDS[0]}", mode="keyword")))


@way_in
def python_package(world, serve):
    events = [{"id": text, "title": text, "type": text} for text in MARKED]
    fields = ("id", "session", "name", "content")
    messages = [dict.fromkeys(fields, text) | {"role": "user"} for text in MARKED]
    module = f"""
def poll(options, state): return {events!r}
def roots(options): return [{str(world.inputs)!r}]
def find(root): return [root + "/whole", root + "/failing"]
def read(path):
    if path.endswith("failing"): raise ValueError({said("it")!r})
    return {messages!r}
"""
    entries = "[total_recall.{}]\nleaky = example_leaky\n"
    for name, text in {
        "example_leaky.py": module,
        "example_leaky-1.dist-info/METADATA": "Name: example-leaky\nVersion: 1\n",
        "example_leaky-1.dist-info/entry_points.txt": "".join(
            map(entries.format, ("connectors", "hosts"))
        ),
        "whole": "a",
        "failing": "a",
    }.items():
        world.file(name, text)
    world.home.configure(connectors={"packages": {"leaky": True}})
    world.home.configure(hosts={"packages": {"leaky": True}})
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(world.inputs)
        world.run("sensor-sweep")
        world.run("observer", statuses=(1,))
    del sys.modules["example_leaky"]
    world.home.configure(hosts={"packages": {"leaky": False}})


@way_in
def plugin(world, serve):
    """Its programs and skills are installed as they are, so only its nodes and events count."""
    events = world.file("events", jsonl({"id": text, "title": text} for text in MARKED))
    front = f"---\ntitle: {WORDS[0]}\ntags: [{WORDS[1]}]\n{WORDS[2]}: {WORDS[3]}\n---\n"
    files = {"run.sh": f"#!/bin/sh\ncat {events}\n", "nodes/refunds.md": front + said("viahere")}
    shop = make_plugin(world.inputs / "shop", files)
    world.run("plugin", "plan", shop)
    install_plugin(world.cli, shop)
    world.run("sensor-sweep")


@way_in
def words_to_look_for(world, serve):
    """What is only asked for is still logged, or kept to be left out in future."""
    world.run("observer", world.file("chat.jsonl", jsonl([{"role": "user", "content": MARKED[0]}])))
    commands = cycle([("forget", "--yes", "--query"), ("wiki", "search"), ("code", "search")])
    for command, word in zip(commands, WORDS[:3], strict=False):
        world.run(*command, f"kiln {word}", statuses=(0, 1))
    id = world.cli.data("remember", f"The kiln key is {WORDS[4]}")["id"]
    world.run("forget", id, "--reject", "--yes")
    world.run("research", "drop", WORDS[5], statuses=(1, 2))
    world.run("reminders", "snooze", WORDS[6], WORDS[7], statuses=(1, 2))


@pytest.mark.parametrize("plant", WAYS)
def test_no_planted_secret_comes_out(cli, home, serve, plant):
    world = World(cli, home)
    home.configure(recall={"mode": "keyword"})
    plant(world, serve)
    for stage in ("observer", "rumination", "index", "export", "errors"):
        world.run(stage, statuses=(0, 1))
    places = world.places()
    places.pop("himalaya.calls", None)  # the stand-in's own log of the ids that it gave out
    found = {place: leaked(data) for place, data in places.items()}
    leaks = {place: sorted(kinds - {"commit hash"})[:4] for place, kinds in found.items()}
    assert {place: kinds for place, kinds in leaks.items() if kinds} == {}
    assert "commit hash" in found["output of export"]
    assert b"viahere" in places["output of export"]

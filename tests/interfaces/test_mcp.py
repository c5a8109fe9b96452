"""The server as a process of its own, over stdio."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp_client import id_in, text_of

from total_recall.core.workspace.home import open_workspace

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "example", "version": "1"},
}


class Wire:
    """A host of the kind that begins with `initialize`."""

    def __init__(self, cli, *args, **options):
        self.process = cli.start("mcp", *args, stdin=subprocess.PIPE, **options)
        self.send("initialize", HELLO)
        assert self.receive()["result"]["serverInfo"]["name"] == "total-recall"
        self.write('{"jsonrpc": "2.0", "method": "notifications/initialized"}')

    def write(self, line):
        print(line, file=self.process.stdin, flush=True)

    def send(self, method, params, id=1):
        self.write(json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def call(self, name, **arguments):
        self.send("tools/call", {"name": name, "arguments": arguments})
        result = self.receive()["result"]
        return result.get("isError", False), result["content"][0]["text"]

    def close(self):
        try:
            output, _ = self.process.communicate(timeout=30)
        finally:
            self.process.kill()
        assert self.process.returncode == 0
        return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_while_stdin_is_open(home, cli, stop):
    with Wire(cli).process as process:
        process.send_signal(stop)
        assert process.wait(timeout=30) == 0


async def use_every_tool(client):
    called = set()

    async def call(name, **arguments):
        called.add(name)
        result = await client.call_tool(name, arguments)
        assert not result.is_error, text_of(result)
        return text_of(result)

    cache = id_in(await call("capture", content="The cache lives in Redis", type="decision"))
    assert cache in await call("recall", query="where is the cache?", mode="hybrid")
    adr = id_in(await call("adr", title="Queue", context="Jobs pile up", decision="Use NATS"))
    assert adr in await call("search", query="NATS", filters={"tags": ["adr"]})
    await call("update", id=cache, content="The cache lives in Valkey")
    assert "Valkey" in await call("why", id=cache)
    assert "session" in await call("sessions")
    await call("resolve", winner=adr, loser=cache, reason="Nothing is cached now")
    await call("capture", content="Nightly backups go to the cold storage bucket")
    await call("capture", content="Nightly backups go to the cold storage bucket again")
    assert "Merged 1 group" in await call("consolidate", confirm=True)
    assert "Erased" in await call("forget", id=cache, confirm=True)
    await call("handoff", task="Move the jobs to NATS", next_steps=["Drain the old queue"])
    assert "candidate: 3" in await call("status")
    return called


def test_the_official_client_uses_every_tool_and_resource(home, cli):
    project = home.folder / "shop"
    project.mkdir()
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "total_recall", "mcp", "--agent", "codex"],
        env=dict(os.environ),
        cwd=project,
    )

    async def session():
        async with Client(server) as client:
            tools, called = (await client.list_tools()).tools, await use_every_tool(client)
            resources = (await client.list_resources()).resources
            read = {one.name: await client.read_resource(one.uri) for one in resources}
            return tools, called, {name: one.contents[0].text for name, one in read.items()}

    tools, called, resources = asyncio.run(session())

    assert called == {tool.name for tool in tools}
    reading = {tool.name for tool in tools if tool.annotations.read_only_hint}
    destroying = {tool.name for tool in tools if tool.annotations.destructive_hint}
    assert reading == {"recall", "search", "sessions", "why", "status"}
    assert destroying == {"update", "resolve", "consolidate", "forget"}
    for tool in tools:
        assert not any(word in json.dumps(tool.input_schema) for word in ("$ref", "anyOf"))
    assert "Drain the old queue" in resources["context"]
    assert "Nothing needs attention" in resources["buffer"]
    nodes = cli.data("vault", "list")
    assert {(node["origin"], node["project"], node["agent"]) for node in nodes} == {
        ("agent", str(project), "")
    }
    assert "agent: codex" in home.read(nodes[0]["path"])


def test_it_outlives_a_missing_workspace_broken_settings_and_garbage(cli, scratch_environment):
    wire = Wire(cli, "--json", "--agent", "openclaw")
    is_error, text = wire.call("status")
    assert is_error
    assert "total-recall init" in text

    cli.ok("init")
    settings = scratch_environment / ".total-recall/config/aie.yaml"
    settings.write_text("recall: [")
    is_error, text = wire.call("status")
    assert is_error
    assert "aie.yaml" in text

    settings.write_text("no_such_section: 1")
    wire.write("not JSON")
    wire.send("resources/read", {"uri": "total-recall://nothing"}, id=2)
    while (reply := wire.receive())["id"] != 2:
        assert "error" in reply
    assert "total-recall://context" in reply["error"]["message"]
    assert not wire.call("capture", content="The dentist is on Elm Street")[0]
    assert wire.close() == []
    assert [node["project"] for node in cli.data("vault", "list")] == [""]


def test_it_ends_with_its_input_although_a_call_waits_for_a_lock(home, cli):
    wire = Wire(cli)
    with open_workspace().lock("vault"):
        wire.send("tools/call", {"name": "capture", "arguments": {"content": "Late"}}, id=2)
        assert not wire.call("recall", query="anything")[0]
        wire.close()
    assert cli.data("vault", "list") == []


def test_a_dry_run_changes_no_file(home, cli):
    before = home.snapshot()
    wire = Wire(cli, "--dry-run")
    assert "Dry run" in wire.call("capture", content="The cache lives in Redis")[1]
    wire.close()
    assert home.snapshot() == before

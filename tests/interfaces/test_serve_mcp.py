"""MCP over HTTP."""

import asyncio

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from total_recall.interfaces.mcp.tools import TOOLS

FACT = "The ferry leaves at nine."


def send(program, method, query="", **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    accept = {"Accept": "application/json, text/event-stream"}
    return program.post(f"/mcp{query}", json=message, headers=accept)


def call(program, name, query="", **arguments):
    result = send(program, "tools/call", query, name=name, arguments=arguments).json()["result"]
    return result["content"][0]["text"]


def offered(program):
    return {tool["name"] for tool in send(program, "tools/list").json()["result"]["tools"]}


def test_the_official_client_gets_the_same_tools(web, cli):
    headers = {"Authorization": f"Bearer {web.token('ada')}"}

    async def work():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(f"{web.url}/mcp", http_client=http)) as client,
        ):
            await client.call_tool("capture", {"content": FACT})
            return await client.list_tools(), await client.call_tool("recall", {"query": "ferry"})

    listed, recalled = asyncio.run(work())
    assert [tool.name for tool in listed.tools] == list(TOOLS)
    assert FACT in recalled.content[0].text
    [node] = web.program().get("/api/nodes").json()["nodes"]
    assert (node["x_origin"], node["source"]["agent"]) == ("agent", "ada")


def test_a_read_only_token_gets_only_the_tools_that_read(web, cli):
    reader = web.program("--read-only")
    assert offered(reader) == {"recall", "search", "sessions", "why", "status"}
    assert "read-only" in call(reader, "capture", content=FACT)
    assert cli.data("vault", "list") == []


def test_no_token_makes_the_server_read_its_own_files(web, home):
    home.configure(mcp={"advanced_tools": True})
    program = web.program()
    assert {"knowledge_create", "wiki_search"} < offered(program)
    assert offered(program).isdisjoint({"codegraph_index", "wiki_ingest"})
    assert "server's machine" in call(program, "wiki_ingest", path=str(home.folder))


def test_the_agent_names_itself_and_its_project(web):
    program = web.program()
    call(program, "capture", "?agent=codex&project=/on/a/laptop/c++", content=FACT)
    [node] = program.get("/api/nodes").json()["nodes"]
    assert (node["source"]["agent"], node["x_project"]) == ("codex", "/on/a/laptop/c++")
    assert "Project: none" in call(program, "status", "?project=${PWD}")
    named = web.client(web.token(), **{"Total-Recall-Project": "/work/日本".encode()})
    assert "Project: /work/日本" in call(named, "status")
    for query, field in (("?project=a%00", "project"), ("?agent=a%20b", "agent")):
        assert send(program, "tools/list", query).json()["error"]["field"] == field


def test_a_bad_message_is_no_fault_of_the_server(web):
    program = web.program()
    program.headers.update({"Content-Type": "application/json", "Accept": "application/json"})
    bodies = ["", "[]", "[" * 100_000, "9" * 5000, b"\xff", '{"method": "\\ud800"}']
    for version in ("2025-06-18", "2026-07-28"):
        headers = {"MCP-Protocol-Version": version}
        answers = [program.post("/mcp", content=body, headers=headers) for body in bodies]
        assert [answer.status_code for answer in answers] == [400] * len(bodies)
    assert program.get("/mcp").status_code == 405

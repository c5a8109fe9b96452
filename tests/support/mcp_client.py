"""An agent that reaches the server through the official MCP client."""

import asyncio
import re

from mcp import Client

from total_recall.core.workspace.home import open_workspace
from total_recall.interfaces.mcp.server import make_server
from total_recall.ops.caller import Caller


def text_of(result):
    (content,) = result.content
    wrapped = re.fullmatch(
        r"(?s)<total-recall-context>\n(.*)\n</total-recall-context>", content.text
    )
    return wrapped[1]


def id_in(reply):
    return re.match(r"(?:Stored|Updated|Already known as) (\S+)", reply)[1]


class Agent:
    """The server runs in this process, which saves starting one for each test."""

    def __init__(self, folder, name="codex"):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self._server = make_server(lambda: Caller(open_workspace(name="mcp"), str(folder), name))

    def call(self, tool, **arguments):
        return self._ask(lambda client: client.call_tool(tool, arguments))

    def ok(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, text_of(result)
        return text_of(result)

    def error(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, text_of(result)
        return text_of(result)

    def capture(self, content, **arguments):
        return id_in(self.ok("capture", content=content, **arguments))

    def tools(self):
        return [tool.name for tool in self._ask(lambda client: client.list_tools()).tools]

    def read(self, name):
        result = self._ask(lambda client: client.read_resource(f"total-recall://{name}"))
        return result.contents[0].text

    def _ask(self, request):
        async def ask():
            async with Client(self._server) as client:
                return await request(client)

        return asyncio.run(ask())

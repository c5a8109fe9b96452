"""MCP over streamable HTTP. It keeps no session, so every call shows its token at the gate."""

import re
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from total_recall.interfaces.mcp.tools.tool import Tool
from total_recall.interfaces.web.refusals import Refusal
from total_recall.interfaces.web.site import Site
from total_recall.interfaces.web.tokens import NAME, Token
from total_recall.ops.caller import Caller

_LONGEST_PROJECT = 1000


class RemoteCaller(Caller):
    @property
    def project(self) -> str:
        """Its folder may be on another machine, and is then a project of its own."""
        return self.workspace.project_of(self.folder)


class RemoteTools:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Slow to load, and many servers are never asked.
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from total_recall.interfaces.mcp.server import make_server

        request = Request(scope)
        site: Site = request.app.state.site
        token: Token = request.state.token
        folder, agent = _introduction(request, token)
        server = make_server(
            lambda: RemoteCaller(site.open(), folder, agent, site.recaller),
            lambda tool: _why_withheld(token, tool),
        )
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)


def _introduction(request: Request, token: Token) -> tuple[str, str]:
    """The caller's folder and name."""
    # A host fills in its folder as it is, and that may be called c++.
    given = dict(parse_qsl(request.url.query.replace("+", "%2B")))
    header = request.headers.get("total-recall-project", "").encode("latin-1")
    folder = given.get("project") or header.decode(errors="replace")
    if len(folder) > _LONGEST_PROJECT or not folder.isprintable():
        raise Refusal(400, "give a folder, or a remote as host/owner/name", "project")
    if not re.fullmatch(NAME, agent := given.get("agent", token.name)):
        raise Refusal(400, "use up to 40 letters, digits, dots and dashes", "agent")
    is_unfilled = folder.startswith("$")
    return "" if is_unfilled else folder, agent


def _why_withheld(token: Token, tool: Tool) -> str:
    if tool.effect == "reads":
        return ""
    if token.access == "read":
        return f"the token {token.name} is read-only"
    # A token is a key to memory, and not to every file on this machine.
    if any(name.endswith("path") for name in tool.takes.model_fields):
        return "it reads files on the server's machine; the user can run its command there"
    return ""

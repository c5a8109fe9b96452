"""Offers the tools over MCP: on stdin and stdout, or to the web server."""

import asyncio
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cache, partial
from typing import IO, Any, cast

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure, argument_of, explain
from total_recall.core.text.display import as_context, clip_tokens
from total_recall.core.text.redact import redact
from total_recall.core.version import __version__
from total_recall.interfaces.mcp.advanced import ADVANCED_TOOLS
from total_recall.interfaces.mcp.arguments import Arguments, Tool
from total_recall.interfaces.mcp.tools import INSTRUCTIONS, RESOURCES, TOOLS, tools_for
from total_recall.ops.caller import Caller
from total_recall.ops.following import operation

# They cost tokens in every request, and an error says the same when it matters.
_UNSAID = ("$defs", "title", "default", "maxLength", "minLength", "maxItems")

_SCHEME = "total-recall://"
_MARKDOWN = "text/markdown"

# Asked for each call, so that changed settings apply.
Opener = Callable[[], Caller]
# Why this caller may not use a tool, or nothing if it may.
Withheld = Callable[[Tool], str]


@cache
def schema_of(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    return _plain(schema, schema.get("$defs", {}))


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Some hosts take neither a reference nor a choice between a type and null."""
    whole = definitions.get(schema.get("$ref", "").rpartition("/")[2], {}) | schema
    whole |= whole.pop("anyOf", [{}])[0]
    plain = {key: value for key, value in whole.items() if key not in ("$ref", *_UNSAID)}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    if "properties" in plain:
        named = plain["properties"].items()
        plain["properties"] = {name: _plain(part, definitions) for name, part in named}
    return plain


def serve(open_caller: Opener) -> None:
    """Returns when the input closes."""
    asyncio.run(_serve(make_server(open_caller)))


def make_server(open_caller: Opener, withheld: Withheld = lambda tool: "") -> Server[Any]:
    return Server(
        "total-recall",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=partial(_list_tools, open_caller, withheld),
        on_call_tool=partial(_call_tool, open_caller, withheld),
        on_list_resources=_list_resources,
        on_read_resource=partial(_read_resource, open_caller),
    )


async def _serve(server: Server[Any]) -> None:
    lines = _Lines()
    async with stdio_server(anyio.wrap_file(cast(IO[str], lines))) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
    if lines.was_overlong:
        raise BadUsage(f"a message is over the limit of {limits.LINE_BYTES >> 20} MB; send less")


class _Lines:
    """Stdin, up to a line that is too long. The SDK would read one that never ends."""

    was_overlong = False

    def readline(self) -> str:
        line = sys.stdin.buffer.readline(limits.LINE_BYTES + 1)
        self.was_overlong = len(line) > limits.LINE_BYTES
        return "" if self.was_overlong else line.decode(errors="replace")


async def _list_tools(
    open_caller: Opener, withheld: Withheld, context: object, params: object
) -> types.ListToolsResult:
    try:
        offered = tools_for(open_caller().workspace)
    except (Failure, OSError):  # a call says what is wrong, which a missing list would not
        offered = TOOLS
    tools = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=schema_of(tool.takes),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.effect == "reads",
                destructive_hint=tool.effect == "destroys",
                open_world_hint=False,
            ),
        )
        for name, tool in offered.items()
        if not withheld(tool)
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(
    open_caller: Opener, withheld: Withheld, context: object, params: types.CallToolRequestParams
) -> types.CallToolResult:
    """Text only: hosts prefer structured content, which would lack the observer's marker."""
    arguments = dict(params.arguments or {})
    arguments.pop("wait_for_previous", None)  # Gemini CLI adds it to every tool, and passes it on
    work = partial(_run_tool, open_caller, withheld, params.name, arguments)
    try:
        text, is_error = await _in_thread(work), False
    except Exception as error:
        text, is_error = f"error: {_explained(error)}", True
    reply = _sendable(as_context(clip_tokens(text, limits.TOOL_REPLY_TOKENS)))
    return types.CallToolResult(content=[types.TextContent(text=reply)], is_error=is_error)


def _run_tool(
    open_caller: Opener, withheld: Withheld, name: str, arguments: Mapping[str, Any]
) -> str:
    caller = open_caller()
    tools = tools_for(caller.workspace)
    if name not in tools and name in ADVANCED_TOOLS:
        raise BadUsage(f"{name} is switched off; the user can set mcp.advanced_tools: true")
    if name not in tools:
        raise BadUsage(f"there is no tool {name!r}; use one of {', '.join(tools)}")
    if reason := withheld(tools[name]):
        raise Failure(f"{name} is not offered here: {reason}")
    with operation(caller.workspace, writes=tools[name].effect != "reads"):
        report = tools[name].run(caller, tools[name].takes.parse(arguments))
    if report.errors:
        raise Failure("\n".join([report.text, *report.errors]))
    opening = "Dry run, so nothing changed: " if caller.workspace.unapplied else ""
    return opening + report.text


async def _list_resources(context: object, params: object) -> types.ListResourcesResult:
    resources = [
        types.Resource(uri=_SCHEME + name, name=name, description=read.__doc__, mime_type=_MARKDOWN)
        for name, read in RESOURCES.items()
    ]
    return types.ListResourcesResult(resources=resources)


async def _read_resource(
    open_caller: Opener, context: object, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    read = RESOURCES.get(params.uri.removeprefix(_SCHEME))
    if read is None:
        known = " or ".join(_SCHEME + name for name in RESOURCES)
        raise MCPError(types.INVALID_PARAMS, f"there is no resource {params.uri!r}; use {known}")
    try:
        text = await _in_thread(lambda: read(open_caller()))
    except Exception as error:
        raise MCPError(types.INTERNAL_ERROR, _sendable(_explained(error))) from None
    contents = types.TextResourceContents(uri=params.uri, mime_type=_MARKDOWN, text=_sendable(text))
    return types.ReadResourceResult(contents=[contents])


async def _in_thread(work: Callable[[], str]) -> str:
    """A call that waits for a lock must hold up neither other calls nor the server's end.

    Python waits for a pool's threads when it exits, so this is a daemon. A commit that is cut
    short is finished from its journal.
    """
    result: Future[str] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)


def _explained(error: Exception) -> str:
    if isinstance(error, Failure | OSError):
        return redact(f"{argument_of(error)}: {explain(error)}".removeprefix(": "))
    print(redact("".join(traceback.format_exception(error))), end="", file=sys.stderr)
    return redact(f"this is a fault in total-recall: {explain(error)}")


def _sendable(text: str) -> str:
    """A transcript can hold half a character. The protocol cannot."""
    return text.encode(errors="replace").decode()

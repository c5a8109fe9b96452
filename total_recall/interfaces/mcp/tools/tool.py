"""A row of the catalogue."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Arguments
from total_recall.ops.caller import Caller


class Tool(NamedTuple):
    run: Callable[[Caller, Any], Report]
    takes: type[Arguments]
    effect: Literal["reads", "adds", "destroys"]
    description: str

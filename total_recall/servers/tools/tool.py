"""A row of the catalogue."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from total_recall.servers.tools.arguments import Arguments
from total_recall.servers.tools.caller import Caller
from total_recall.workspace.report import Report


class Tool(NamedTuple):
    run: Callable[[Caller, Any], Report]
    takes: type[Arguments]
    effect: Literal["reads", "adds", "destroys"]
    description: str

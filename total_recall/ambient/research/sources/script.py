"""The links that the user's own search script prints: the `web_search` of the look-ups."""

import re

from total_recall.ambient.research.pace import Rate
from total_recall.ambient.research.sources.source import Client, Page, plain_query
from total_recall.ambient.rumination.lookups.third_party import search_command
from total_recall.core.outside.programs import run_program
from total_recall.core.workspace.home import Workspace

NAME = "your search script"

_RATE = Rate(1, 1)
_SECONDS = 20
_LINK = r"""https?://(?:[^\s"'<>()\[\]\\]|\([^\s()]*\))+(?<![.,;:])"""


def is_on(workspace: Workspace) -> bool:
    switch = workspace.settings.ambient_actions.tool_settings.web_search
    return switch.enabled and bool(search_command(workspace))


def search(client: Client, topic: str) -> list[Page]:
    workspace = client.workspace
    client.pace.take_turn(NAME, _RATE)
    command = [*search_command(workspace), plain_query(topic)]
    output = run_program(command, workspace.variables, seconds=_SECONDS, folder=workspace.root)
    return [Page(url) for url in re.findall(_LINK, output)]

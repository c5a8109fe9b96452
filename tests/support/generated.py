"""The files that are written from the code. `make generated` runs this to refresh them."""

import os
import re
import sys
import tempfile
from functools import reduce
from pathlib import Path
from unittest import mock

import click
import promises

from total_recall.agents.hosts import AGENTS, VARIABLES, WIRINGS, stores
from total_recall.core import limits
from total_recall.core.settings.reader import Reader, render_sample
from total_recall.core.settings.sections import Settings
from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.cli.main import root
from total_recall.ops.schedule.cron import render_example

REPOSITORY = Path(__file__).parents[2]
LIMITS_PAGE = Path(__file__).with_name("limits.md")
UNITS = {
    "MiB": 2**20,
    "MB": 10**6,
    "KiB": 2**10,
    "KB": 10**3,
    "day": 86_400,
    "hour": 3600,
    "minute": 60,
}


def command_sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from command_sections(command.get_command(context, child), child, context)


def render_commands():
    head = "# Commands\n\n<!-- Written by `make generated`. -->\n"
    return "\n".join([head, *command_sections(root, "total-recall")])


def render_limits():
    """{NAME} is a limit and {a.name} a setting's default. `/unit` divides, and `.count` counts."""
    defaults = Reader(Path(), {}).section(Settings, {})

    def part(value, name):
        return (
            len(value)
            if name == "count"
            else value[name]
            if isinstance(value, dict)
            else getattr(value, name)
        )

    def figure(match):
        value = reduce(part, match[1].split("."), limits if match[1][0].isupper() else defaults)
        return f"{value / UNITS.get(match[2], 1):,.10g}"

    return re.sub(r"\{([\w.-]+)(?:/(\w+))?\}", figure, LIMITS_PAGE.read_text())


def render_agents():
    """The page as it is, with its table made anew from the hosts' modules."""
    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, {"HOME": home}, clear=True),
        mock.patch.object(sys, "platform", "linux"),
    ):
        workspace = Workspace(Path(home, ".total-recall"), dry_run=True)
        rows = [agent_row(workspace, name).replace(home, "~") for name in WIRINGS]
    head = [
        "| Agent | [Hooks](hooks.md) | [MCP server](mcp.md) | Skill | Global [rules](rules.md) "
        "| Transcripts | Moved by |",
        "|---" * 7 + "|",
    ]
    mark = "<!-- This table is written by `make generated`. -->\n\n"
    before, _, rest = (REPOSITORY / "docs/reference/agents.md").read_text().partition(mark)
    return "\n".join([before + mark + head[0], head[1], *rows, "", rest.partition("\n\n")[2]])


def agent_row(workspace, name):
    wiring = WIRINGS[name](workspace)
    hooks, server, skill, rules = (
        [part.path for part in wiring.parts if part.label == label][:1]
        for label in ("hooks", "MCP server", "skill", "rules")
    )
    if agent := AGENTS.get(wiring.rules):
        rules = [agent.home({}) / agent.global_files[0].name]
    roots = [root for store in stores(workspace) if store.name == name for root in store.roots]
    skills = [path.parent.parent for path in skill]
    cells = ([name], hooks, server, skills, rules, roots, VARIABLES.get(name, ()))
    return f"| {' | '.join(', '.join(f'`{one}`' for one in cell) for cell in cells)} |"


FILES = {
    "docs/reference/agents.md": render_agents,
    "config/aie.yaml": render_sample,
    "crontab.example": render_example,
    "docs/reference/commands.md": render_commands,
    "docs/reference/limits.md": render_limits,
    "tests/promises.txt": promises.render,
}

if __name__ == "__main__":
    for name, render in FILES.items():
        (REPOSITORY / name).write_text(render(), encoding="utf-8")

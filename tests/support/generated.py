"""The files that are written from the code. `make generated` runs this to refresh them."""

from pathlib import Path

import click
import promises

from total_recall.core.settings.sample import render_sample
from total_recall.interfaces.cli.main import root
from total_recall.ops.schedule.lines import render_example

REPOSITORY = Path(__file__).parents[2]


def command_sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from command_sections(command.get_command(context, child), child, context)


def render_commands():
    head = "# Commands\n\n<!-- Written by `make generated`. -->\n"
    return "\n".join([head, *command_sections(root, "total-recall")])


FILES = {
    "config/aie.yaml": render_sample,
    "crontab.example": render_example,
    "docs/commands.md": render_commands,
    "tests/promises.txt": promises.render,
}

if __name__ == "__main__":
    for name, render in FILES.items():
        (REPOSITORY / name).write_text(render(), encoding="utf-8")

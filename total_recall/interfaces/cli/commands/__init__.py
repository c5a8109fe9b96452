"""The built-in commands that are no stage, and the options that several of them take."""

from collections.abc import Callable
from typing import Any

import click

from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import GLOBAL, project_folder
from total_recall.interfaces.cli.command import FOLDER, Group, command

POSITIVE = click.IntRange(min=1)

project_option = click.option(
    "--project", metavar="DIR", type=FOLDER, default=".", help="Default: the current folder."
)


def limit_option(default: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--limit", metavar="N", type=POSITIVE, default=default, help=f"Default: {default}."
    )


def project_or_global(workspace: Workspace, typed: str | None) -> str:
    return GLOBAL if typed is None else workspace.project_at(project_folder(typed))


class Family(Group):
    """A group whose subcommands write to its log."""

    def subcommand(self, name: str, **kind: bool) -> Callable[[Callable[..., Report]], None]:
        """`kind` is as for `command`."""
        make = command(str(self.name), self.purpose, **kind)
        return lambda function: self.add_command(make(function), name)

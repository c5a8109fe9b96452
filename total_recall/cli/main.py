"""`total-recall`. A command is found by its file's name and loaded only when it is called."""

import gc
import importlib
import os
import signal

import click

from total_recall import __version__
from total_recall.cli.command import Command, Group, Purpose

_PACKAGES = ("total_recall.scripts", "total_recall.cli.commands")


def _modules() -> dict[str, str]:
    return {
        file.removesuffix(".py")
        .strip("_")
        .replace("_", "-"): f"{package}.{file.removesuffix('.py')}"
        for package in _PACKAGES
        for file in os.listdir(importlib.import_module(package).__path__[0])
        if file.endswith(".py") and not file.startswith(("_", "."))
    }


class _Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> Command:
        modules = _modules()
        if cmd_name not in modules:
            from total_recall.settings.reader import suggestion

            ctx.fail(f"{cmd_name} is not a command{suggestion(cmd_name, modules)}")
        found: Command = importlib.import_module(modules[cmd_name]).main
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        for purpose in Purpose:
            rows = [
                (name.ljust(max(map(len, commands))), command.get_short_help_str(80))
                for name, command in commands.items()
                if command.purpose is purpose
            ]
            if rows:
                with formatter.section(purpose.value):
                    formatter.write_dl(rows)


root = _Root(
    "total-recall",
    help="Lasting memory for AI agents, in plain files.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, prog_name="total-recall")(root)


def main() -> None:
    # Leave as on Ctrl-C, so that the programs that we started end too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        root.main(prog_name="total-recall")
    finally:
        gc.freeze()  # spares a last pass over every object, a tenth of an idle run

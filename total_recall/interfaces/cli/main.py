"""`total-recall`. A command's module is loaded only when it is called."""

import gc
import importlib
import signal

import click

from total_recall.core.version import __version__
from total_recall.interfaces.cli.command import Command, Group, Purpose
from total_recall.store.commands.scopes import BUILT_IN_COMMANDS


class _Root(Group):
    """The user's own commands are looked for only when a name is not built in, and for help."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(BUILT_IN_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Command:
        if group := BUILT_IN_COMMANDS.get(cmd_name):
            name = cmd_name.replace("-", "_")
            found: Command = (
                importlib.import_module(f"total_recall.scripts.{name}").main
                if group == "scripts"
                else getattr(
                    importlib.import_module(f"{__package__}.commands.{group}"), f"{name}_command"
                )
            )
            return found
        from total_recall.interfaces.cli.verb import VerbCommand

        return VerbCommand(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)  # help is printed before --workspace is read
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        sections = {
            purpose.value: [
                (name, command.get_short_help_str(limit=200))
                for name, command in commands.items()
                if command.purpose is purpose
            ]
            for purpose in Purpose
        }
        if "typed" in ctx.meta:  # the generated reference has nobody's own commands
            from total_recall.interfaces.cli.verb import help_rows

            options, _, _ = self.make_parser(ctx).parse_args(list(ctx.meta["typed"]))
            sections["Your commands"] = help_rows(options.get("workspace"))
        width = max(map(len, commands))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl([(name.ljust(width), help) for name, help in rows])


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

"""The program's first lines. A hook cannot wait for click to load, so it turns off here."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and {"-h", "--help"}.isdisjoint(arguments):
        from total_recall.hooks.main import run

        run(arguments[1:])
    else:
        from total_recall.cli.main import main as run_command

        run_command()

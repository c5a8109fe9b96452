"""The program's first lines. Hooks and `tick` run too often to load click, and turn off here."""

import gc
import sys

# Python looks for cycles after every 700 new objects. We make many objects and few cycles.
_OBJECTS_PER_COLLECTION = 100_000


def main() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and {"-h", "--help"}.isdisjoint(arguments):
        gc.disable()  # a hook ends before it has garbage worth collecting
        from total_recall.interfaces.hook.main import run

        run(arguments[1:])
        gc.freeze()  # also spares the pass at exit
        return
    if len(arguments) == 3 and arguments[:2] == ["tick", "--workspace"]:
        _tick(arguments[2])
        return
    try:
        from total_recall.interfaces.cli.main import main as run_command

        run_command()
    except KeyboardInterrupt:  # before click has loaded, or a second one
        sys.exit("error: interrupted")


def _tick(folder: str) -> None:
    from total_recall.core.errors import Failure, explain
    from total_recall.core.text.redact import redact
    from total_recall.core.workspace.home import find_root
    from total_recall.ops.schedule.tick import tick

    try:
        print(tick(find_root(folder)).text)
    except (Failure, OSError) as error:
        print(f"error: {redact(explain(error))}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
    gc.freeze()

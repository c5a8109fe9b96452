"""The program's first lines. A hook cannot wait for click to load, so it turns off here."""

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
    try:
        from total_recall.interfaces.cli.main import main as run_command

        run_command()
    except KeyboardInterrupt:  # before click has loaded, or a second one
        sys.exit("error: interrupted")

"""What the tests of the sweep and of its connectors share."""

import json
import os
import sys

from total_recall.ambient.sensors.sources import choose, enabled_sources
from total_recall.core.workspace.home import open_workspace

BUS = "memory/events/bus.jsonl"


def sweep(cli, *args):
    """The events that one successful sweep adds."""
    return cli.data("sensor-sweep", *args)["events"]


def failed_sweep(cli, *args):
    """The error of a sweep that fails, and the events that it adds all the same."""
    result = cli("sensor-sweep", "--json", *args)
    assert result.exit_code == 1, result.output
    answer = json.loads(result.stdout)
    return answer["error"]["message"], answer["data"]["events"]


def types(events):
    return [event["type"] for event in events]


def values(events, key):
    return [event["payload"][key] for event in events]


def everything_written(home):
    """All that the product wrote, without the user's own settings."""
    files = home.snapshot()
    del files["config/aie.yaml"], files[".env"]
    return b"\n".join(files.values()).decode(errors="replace")


def install(home, name, python):
    """Put a program on PATH. It has `args` and `say`, and logs each call to <name>.calls."""
    log = str(home.root / f"{name}.calls")
    path = home.write(
        f"bin/{name}",
        f"#!{sys.executable} -IS\nimport json, os, sys\nargs = sys.argv[1:]\n"
        "say = lambda value: print(json.dumps(value))\n"
        f"print(json.dumps({{'args': args}}), file=open({log!r}, 'a'))\n"
        f"{python}\n",
    )
    path.chmod(0o755)
    os.environ["PATH"] = f"{path.parent}:{os.environ['PATH']}"


def calls(home, name):
    return [" ".join(call["args"]) for call in home.records(f"{name}.calls")]


def source(name):
    """The arguments that a client function begins with."""
    workspace = open_workspace()
    return workspace, choose(enabled_sources(workspace), name)[0]

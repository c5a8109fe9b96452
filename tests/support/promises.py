"""What programs may rely on, one promise a line. `make generated` adds new ones to promises.txt."""

import contextlib
import inspect
import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import click
from click.testing import CliRunner

import total_recall
from total_recall import extend
from total_recall.core.settings.schema import Section
from total_recall.core.settings.sections import Settings
from total_recall.interfaces.cli.main import root
from total_recall.interfaces.mcp.server import schema_of
from total_recall.interfaces.mcp.tools import ADVANCED_TOOLS, RESOURCES, TOOLS
from total_recall.interfaces.web.server import make_app

FILE = Path(__file__).parents[1] / "promises.txt"
FORMAT_1 = Path(__file__).parents[1] / "format-1"
WHEN_FROZEN = "2031-04-09T09:10:00Z"
# Run in this order on that workspace, for the keys of their JSON. A `|` ends the command's name.
CALLS = """
    init, observer, reflector, dream, index, compile, sync, sensor-sweep, rumination,
    ambient-actions, preconscious-select, emergency-surface --dry-run, buffer-inject, status, usage,
    errors, context, recall | Postgres staging floor --all-projects, ask | staging port,
    why | the-staging-port-is-9090, vault list, vault show | bell, vault verify | bell, review,
    resolve, reminders list, reminders add | Call tomorrow, research list, research add | tyres,
    token list, token create, command list, command show | greet, command history | greet,
    plugin list, plugin verify, decide | Ride? --fallback no, code index | a.py, code search | ride,
    code callers | ride, code callees | tour, code impact | ride, code list | a.py,
    wiki ingest | a.md, wiki search | tour, wiki get | a.md, remember | Bells ring.,
    interrupt | Hello, export | all.jsonl, import | all.jsonl, undo, forget | bells-ring --yes
"""


def recorded():
    return set(FILE.read_text(encoding="utf-8").splitlines())


def offered():
    parts = (commands(root, "command"), tools(), routes(), python(), settings(Settings, "setting "))
    return {line for part in (*parts, outputs()) for line in part}


def commands(command, path):
    """What is required is one line, so that requiring more breaks it."""
    required = [one for one in command.params if one.required]
    yield f"{path} requires {len(required)}"
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for one in command.params:
        if one in arguments:
            names = [f"argument {arguments.index(one) + 1}{'...' * (one.nargs == -1)}"]
        else:
            names = [name + " VALUE" * (not one.is_flag) for name in one.opts]
        for name in names:
            yield f"{path} {name}"
            yield from (f"{path} {name} = {word}" for word in getattr(one.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def outputs():
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        shutil.copytree(FORMAT_1 / "workspace", ".total-recall")
        Path("a.py").write_text("import os\ndef ride(): pass\ndef tour(): ride()\n")
        Path("a.md").write_text("# A tour\nSee [[a]].\n")
        variables = {"HOME": home, "TZ": "UTC", "TOTAL_RECALL_NOW": WHEN_FROZEN}
        with mock.patch.dict(os.environ, variables, clear=True):
            for call in CALLS.split(","):
                result = CliRunner().invoke(root, [*call.replace("|", "").split(), "--json"])
                assert result.exit_code == 0, (call, result.output)
                name = call.partition("|")[0].strip()
                yield from keys(json.loads(result.stdout)["data"], f"json {name}: data")


def keys(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path}[]"
        for inner in value:
            yield from keys(inner, f"{path}[]")


def tools():
    yield from (f"mcp resource {name}" for name in RESOURCES)
    for name, tool in (TOOLS | ADVANCED_TOOLS).items():
        yield from fields(schema_of(tool.takes), f"mcp {name}", {})


def routes():
    document = make_app(None, None).openapi()
    named = document["components"]["schemas"]
    for address, methods in document["paths"].items():
        for method, route in methods.items():
            path = f"route {method.upper()} {address}"
            yield path
            for one in route.get("parameters", ()):
                yield from fields(one["schema"], f"{path} {one['in']} {one['name']}", named)
            bodies = {"takes": route.get("requestBody", {})}
            bodies |= {f"gives {code}": it for code, it in route["responses"].items() if code < "3"}
            for label, body in bodies.items():
                for content in body.get("content", {}).values():
                    yield from fields(content["schema"], f"{path} {label}", named)


def fields(schema, path, named):
    schema = named.get(schema.get("$ref", "").rpartition("/")[2], schema)
    for choice in schema.get("anyOf", ()):
        yield from fields(choice, path, named)
    if "type" in schema:
        yield f"{path}: {schema['type']}"
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    if "items" in schema:
        yield from fields(schema["items"], f"{path}[]", named)
    if "properties" in schema and " gives " not in path:
        yield f"{path} requires {', '.join(sorted(schema.get('required', ()))) or 'nothing'}"
    for name, inner in schema.get("properties", {}).items():
        yield from fields(inner, f"{path}.{name}", named)


def python():
    for module in (total_recall, extend):
        for name in module.__all__:
            kind, path = getattr(module, name), f"python {module.__name__}.{name}"
            yield path
            yield from (f"{path}.{field}" for field in vars(kind).get("__annotations__", ()))
            for member, value in vars(kind).items():
                is_ours = member == "__init__" and kind is total_recall.Memory
                if is_ours or not member.startswith("_"):
                    yield from signature(value, f"{path}.{member}")


def signature(function, path):
    yield path
    if inspect.isfunction(function):
        parameters = list(inspect.signature(function).parameters.values())[1:]
        yield f"{path} requires {sum(one.default is one.empty for one in parameters)}"
        for place, one in enumerate(parameters, 1):
            how = "by name" if one.kind is one.KEYWORD_ONLY else f"at {place}"
            default = "" if one.default is one.empty else f" = {one.default!r}"
            yield f"{path}({one.name}{default}) {how}"


def settings(section, prefix):
    for name, (kind, declared) in section.declared().items():
        inner = (getattr(kind, "__args__", None) or (kind,))[-1]
        if inspect.isclass(inner) and issubclass(inner, Section):
            yield from settings(inner, f"{prefix}{name}.")
        else:
            yield prefix + name
        if declared.variable:
            yield f"variable {declared.variable}"


def render():
    """Nothing is ever taken out."""
    return "".join(f"{line}\n" for line in sorted(recorded() | offered()))

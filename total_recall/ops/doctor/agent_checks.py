"""`doctor`'s checks of agents and models. No model is called, so nothing is spent.

A hook exits 0 whatever happens, so it is run, and what it says is read.
"""

import json
import os
import shlex
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from total_recall.agents.changes import read_connections
from total_recall.agents.editor import Editor, Trace
from total_recall.agents.hooks import OFF_SWITCH, TRIAL
from total_recall.agents.hosts import WIRINGS, installed
from total_recall.agents.parts import (
    CommandHooks,
    Launcher,
    Part,
    Server,
    is_runnable,
    own_launcher,
)
from total_recall.context.hooks.prepared import TaskQueue
from total_recall.context.hooks.telling import PASSED, STEPS
from total_recall.core import limits
from total_recall.core.errors import Failure, explain
from total_recall.core.outside.environment import lend_variables
from total_recall.core.outside.programs import ProgramFailed, ProgramTimedOut, run_program
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at, suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.llm.program_calls import AgentProgram
from total_recall.llm.provider import load_litellm, price_usd
from total_recall.llm.routes import OUTSIDE_ROLES, ROLES, Route, named_routes, unclaimed_key
from total_recall.ops.doctor.checks import Findings, advice, fault, fault_from, ok
from total_recall.ops.spending import cap_line, caps, cooldowns

_APPROVE = "start Codex, type /hooks and approve them"

_POLL_SECONDS = 0.2

# To ask litellm about these starts a sign-in over the network.
_SIGN_IN_PROVIDERS = ("chatgpt", "github_copilot")


def agents(workspace: Workspace) -> Findings:
    connections = read_connections(workspace)
    for host in filter(connections.get, WIRINGS):
        parts = WIRINGS[host](workspace).parts
        if address := _brain(parts):
            yield ok(f"{host} takes its tools from {address}")
            # It need not have hooks too.
            hooks = [part for part in parts if part.label == "hooks" and _is_there(part)]
            yield from (finding for part in hooks for finding in _part(workspace, host, part))
        elif any(part.path in connections[host] for part in parts):
            found = [finding for part in parts for finding in _part(workspace, host, part)]
            yield from found or [ok(f"{host} is connected")]
        else:
            yield advice(
                f"{host} was connected in {next(iter(connections[host])).parent}, "
                "but this shell has its folder elsewhere",
                f"set the variable that moves it, or {_connect(host)}",
            )
    if others := [host for host in installed(workspace) if host not in connections]:
        yield advice(f"not connected: {', '.join(others)}", _connect(" ".join(others)))


def _brain(parts: Iterable[Part]) -> str:
    servers = (part for part in parts if isinstance(part, Server) and _is_there(part))
    return next((server.address(read_text(server.path)) for server in servers), "")


def _is_there(part: Part) -> bool:
    try:
        text = read_text(part.path)
        return part.removed(text, Trace()) != text
    except (Failure, OSError):
        return False


def _part(workspace: Workspace, host: str, part: Part) -> Findings:
    try:
        yield from _examine(workspace, host, part, read_text(part.path))
    except (Failure, OSError) as error:
        yield fault_from(f"{part.path}: {explain(error)}", "check what it is and who owns it")


def _examine(workspace: Workspace, host: str, part: Part, text: str) -> Findings:
    launchers = sorted(part.launchers(text))
    if moved := list(_moved(workspace, host, launchers)):
        yield from moved
    elif part.added(text, Trace(), next(iter(launchers), own_launcher(workspace))) != text:
        is_gone = part.removed(text, Trace()) == text
        state = "missing from" if is_gone else "incomplete or out of date in"
        level = advice if part.label == "skill" else fault
        yield level(f"{host}: {part.label} {state} {part.path}", _connect(host))
    elif isinstance(part, CommandHooks):
        yield from _switched_off(part, *part.off) if part.off else ()
        yield from _unapproved(part)


def _switched_off(hooks: CommandHooks, name: str, setting: str, value: bool) -> Findings:
    path = hooks.path.with_name(name)
    if at(Editor(path, read_text(path), Trace()).read((), dict), *setting.split(".")) is value:
        yield fault(f"{hooks.host} has all hooks switched off", f"remove {setting} from {path}")


def _moved(workspace: Workspace, host: str, launchers: Iterable[Launcher]) -> Findings:
    for launcher in launchers:
        if not is_runnable(launcher.program):
            yield fault(f"{host} starts {launcher.program}, which has moved", _connect(host))
        elif not os.path.isdir(launcher.workspace):
            yield fault(f"{host} uses {launcher.workspace}, which has moved", _connect(host))
        elif not launcher.serves(str(workspace.root)):
            yield advice(f"{host} uses another workspace, {launcher.workspace}", _connect(host))
        elif launcher.program != own_launcher(workspace).program:
            yield advice(f"{host} starts another installation, {launcher.program}", _connect(host))


def _unapproved(hooks: CommandHooks) -> Findings:
    events: dict[str, list[str]] = {}
    for event, approval in hooks.approvals(hooks).items():
        events.setdefault(approval, []).append(event)
    if names := events.get("unapproved"):
        yield fault(f"codex skips hooks that are not approved: {', '.join(names)}", _APPROVE)
    if names := events.get("switched off"):
        yield advice(f"codex has hooks switched off: {', '.join(names)}", "see /hooks in Codex")
    # Only advice, because a later Codex may compute its hashes in another way.
    if names := events.get("changed"):
        yield advice(f"codex approved other versions of hooks: {', '.join(names)}", _APPROVE)


def _connect(host: str) -> str:
    return f"run `total-recall connect {host}`"


def hooks(workspace: Workspace) -> Findings:
    for host in filter(read_connections(workspace).get, WIRINGS):
        for launcher in _launchers(workspace, host):
            try:
                with tempfile.TemporaryDirectory() as folder:
                    _try_hook(launcher, host, Path(folder, "stderr"))
            except Failure as error:
                yield fault(
                    f"{host}'s hook fails: {error}",
                    f"remove that cause, or install {launcher.program} again and run "
                    f"`total-recall connect {host}`; logs/hook.log may say more",
                )
            else:
                yield ok(f"{host}'s hook and its helper work")


def _launchers(workspace: Workspace, host: str) -> list[Launcher]:
    """The check of the agents reports a file that cannot be read, and whatever has moved."""
    parts = (part for part in WIRINGS[host](workspace).parts if part.label == "hooks")
    try:
        found = {launcher for part in parts for launcher in part.launchers(read_text(part.path))}
    except (Failure, OSError):
        return []
    return sorted(one for one in found if is_runnable(one.program) and os.path.isdir(one.workspace))


def _try_hook(launcher: Launcher, host: str, stderr: Path) -> None:
    # A file and no pipe, because the helper writes to it after the hook has ended.
    command = f"exec {shlex.join(launcher.hook(host))} 2>>{shlex.quote(str(stderr))}"
    _send(command, STEPS[0], stderr)
    tasks, deadline = TaskQueue(launcher.workspace), time.monotonic() + limits.HELPER_TRIAL_SECONDS
    while tasks.are_open() and not _complaint(stderr):
        if time.monotonic() > deadline:
            raise Failure(
                f"its helper has died, or is still at work after {limits.HELPER_TRIAL_SECONDS} s"
            )
        tasks.wait(time.monotonic() + _POLL_SECONDS)
    if complaint := _complaint(stderr):
        raise Failure(f"its helper says: {complaint}")
    _send(command, STEPS[1], stderr)


def _send(command: str, step: str, stderr: Path) -> None:
    variables = {name: value for name, value in os.environ.items() if name != OFF_SWITCH}
    event = json.dumps({"hook_event_name": TRIAL, "step": step})
    try:
        output = run_program(
            ["/bin/sh", "-c", command], variables, seconds=limits.HOOK_TIMEOUT_SECONDS, stdin=event
        )
    except ProgramTimedOut:
        raise Failure(f"it did not answer within {limits.HOOK_TIMEOUT_SECONDS} s") from None
    except ProgramFailed as error:
        raise Failure(_complaint(stderr) or f"it exited with status {error.status}") from None
    if PASSED not in output:
        raise Failure(_complaint(stderr) or "it gave no answer, as an older version would")


def _complaint(stderr: Path) -> str:
    """The last line that is no warning. That of a traceback names the error."""
    lines = read_text(stderr).splitlines()
    errors = [line for line in lines if line[:1].strip() and "warning: " not in line.lower()]
    return shorten(one_line(errors[-1].removeprefix("total-recall hook ")), 300) if errors else ""


def models(workspace: Workspace) -> Findings:
    by_role = {role: named_routes(workspace, role) for role in ROLES}
    routes = {
        (route.litellm_name, route.base_url): route for named in by_role.values() for route in named
    }
    for route in routes.values():
        if not route.agent:
            found = list(_server(route) if route.base_url else _provider(workspace, route))
            yield from found or [ok(f"{route.name} is set up (not called)")]
    for agent in dict.fromkeys(route.agent for route in routes.values() if route.agent):
        yield from _agent(AgentProgram(workspace, agent))
    yield from _outside_text(by_role)
    if routes:
        return
    if problem := unclaimed_key(workspace):
        yield fault_from(problem, "")
    elif (name := workspace.dotenv.get("LLM_MODEL")) and not workspace.settings.models.base_url:
        yield fault(
            f"LLM_MODEL names {name} but no server is set, so the built-in engine does the work",
            f"set LLM_BASE_URL too, or name it as models.default in {workspace.settings_file}",
        )
    else:
        yield ok("none; the built-in engine does the work")


def usage(workspace: Workspace) -> Findings:
    """What keeps work from a model that is set up well."""
    for each in cooldowns(workspace):
        yield advice(
            f"{each.model} at {each.provider} is {each.describe(workspace.zone)}",
            "wait, or list a second model for its roles"
            if each.until_by_hand > workspace.now()
            else "remove the cause and run the stage by hand, which tries at once",
        )
    for cap in caps(workspace):
        if cap.is_reached:
            yield advice(cap_line(cap), f"wait, or raise {cap.setting}")


def _agent(program: AgentProgram) -> Findings:
    name, tested = f"agent/{program.name}", program.agent.tested_version
    try:
        path = program.path()
        # To a program that we do not know, --version might be a prompt.
        version = program.version() if tested else ""
    except Failure as error:
        yield fault_from(f"{name}: {error}", "install it again, with the Node.js that it needs")
        return
    yield ok(f"{name} is {path}{version and f', version {version}'} (no model was called)")
    if version and _as_numbers(version) < _as_numbers(tested):
        yield advice(
            f"{name} was tested with version {tested}, and an older one may reject our options",
            program.tested_install,
        )


def _as_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _outside_text(by_role: dict[str, list[Route]]) -> Findings:
    without = {
        role: routes
        for role, routes in by_role.items()
        if routes and not any(route.takes_external for route in routes)
    }
    if not without:
        return
    names = dict.fromkeys(route.name for routes in without.values() for route in routes)
    effects = []
    if wholly := [role for role in without if role in OUTSIDE_ROLES]:
        effects.append(f"{', '.join(wholly)} run with no model")
    if partly := [role for role in without if role not in OUTSIDE_ROLES]:
        effects.append(f"{', '.join(partly)} handle such text with no model")
    yield advice(
        f"{', '.join(names)} may have tools, and so never sees mail, events, web pages or what "
        f"other people wrote: {', and '.join(effects)}",
        "list a model or an agent without tools after it, such as agent/claude; "
        "if an agent that you declared has none, set its no_tools",
    )


def _server(route: Route) -> Findings:
    if not route.base_url.lower().startswith(("http://", "https://")):
        yield fault(
            f"the server of {route.name} is {route.base_url!r}, which is no web address",
            "write LLM_BASE_URL or base_url like http://127.0.0.1:11434/v1",
        )
    elif route.base_url.rstrip("/").endswith("/chat/completions"):
        yield fault(
            f"the server of {route.name} is given with /chat/completions, which is added to it",
            "end LLM_BASE_URL or base_url before that part",
        )


def _provider(workspace: Workspace, route: Route) -> Findings:
    name, litellm = route.litellm_name, load_litellm()
    if name.partition("/")[0] in _SIGN_IN_PROVIDERS:
        return
    try:
        with lend_variables(workspace.dotenv):  # as for a call
            litellm.get_llm_provider(name)
            missing = litellm.validate_environment(name)["missing_keys"]
    except litellm.BadRequestError:
        yield fault(
            f"no provider is known for {route.name}{suggestion(name, litellm.model_cost)}",
            "write it as provider/model, such as anthropic/claude-haiku-4-5, or give it a base_url",
        )
        return
    keys = [key for key in missing if key.endswith("API_KEY")]
    if keys and not route.api_key.reveal():
        yield fault(f"{route.name} has no key", f"add {keys[-1]} to {workspace.paths.dotenv}")
    elif not (price_usd(route, 1, 1) or _is_listed_or_local(name)):
        yield advice(
            f"{route.name} is not in litellm's list, so only the cap on tokens holds for it",
            "check its spelling, and give it input_usd_per_million and output_usd_per_million",
        )


def _is_listed_or_local(name: str) -> bool:
    return name in load_litellm().model_cost or name.startswith(("ollama", "lm_studio/"))

"""Whether each model could be called. Nothing is sent, so nothing is spent."""

from total_recall.core.errors import Failure
from total_recall.core.outside.environment import lend_variables
from total_recall.core.text.spelling import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.llm.programs.calling import AgentProgram
from total_recall.llm.provider import load_litellm, price_usd
from total_recall.llm.routes import OUTSIDE_ROLES, ROLES, Route, named_routes, unclaimed_key
from total_recall.ops.doctor.finding import Findings, advice, fault, fault_from, ok
from total_recall.ops.usage import overview
from total_recall.ops.usage.amounts import cap_line

# To ask litellm about these starts a sign-in over the network.
_SIGN_IN_PROVIDERS = ("chatgpt", "github_copilot")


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
    for each in overview.cooldowns(workspace):
        yield advice(
            f"{each.model} at {each.provider} is {each.describe(workspace.zone)}",
            "wait, or list a second model for its roles"
            if each.until_by_hand > workspace.now()
            else "remove the cause and run the stage by hand, which tries at once",
        )
    for cap in overview.caps(workspace):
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

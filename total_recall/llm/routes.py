"""Which models serve a role, from the settings and the variables."""

from pathlib import Path
from typing import NamedTuple

from total_recall.core.errors import BadSetting
from total_recall.core.settings.reader import Reader
from total_recall.core.settings.schema import ModelChoice, Secret
from total_recall.core.settings.sections import Models
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.llm.tasks import ModelDown

# The built-in agent programs, and whether their requests were seen to offer no tool.
TOOLS_ARE_OFF = {"claude": True, "codex": False, "gemini": True}

BUILT_IN = "builtin"
_LISTS = [name for name, (kind, _) in Models.declared().items() if kind == list[ModelChoice]]
ROLES = (*(name for name in _LISTS if name != "default"), "scoring")
# Every prompt of these holds mail, events or web pages.
OUTSIDE_ROLES = ("rumination", "scoring", "enrichment", "research")

_AGENT_PREFIX = "agent/"
LOCAL_PREFIXES = ("ollama/", "ollama_chat/", "lm_studio/")
_ROLE_VARIABLES = {
    "observer": ("OBSERVER_MODEL", "OBSERVER_FALLBACK_MODEL"),
    "reflector": ("REFLECTOR_MODEL", "REFLECTOR_FALLBACK_MODEL"),
    "classification": ("CLASSIFICATION_MODEL",),
    "enrichment": ("ENRICHMENT_MODEL",),
}
# For an OpenRouter key alone. Its free models come and go, but its router for them stays.
_STOCK = {"observer": ["openrouter/free"], "reflector": ["openrouter/free"]}
_USUAL_STOCK = ["google/gemini-3.5-flash-lite", "openai/gpt-5.4-mini"]
# What the shell version's sample settings name, most of which is gone.
_SHELL_DEFAULT = "google/gemini-2.5-flash"
_SHELL_DEFAULTS = {
    "observer": ["stepfun/step-3.5-flash:free", "nvidia/nemotron-3-nano-30b-a3b:free"],
    "reflector": ["nvidia/nemotron-3-super-120b-a12b:free", "openrouter/hunter-alpha"],
    "scoring": ["google/gemini-3.1-flash-lite-preview"],
}


class Route(NamedTuple):
    name: str  # as the user wrote it
    litellm_name: str
    base_url: str
    api_key: Secret
    context_tokens: int
    usd_per_million: tuple[float, float]
    agent: str = ""  # the program that answers, in place of litellm
    takes_external: bool = True  # false for an agent that may have tools
    reasoning_effort: str = ""
    reply_tokens: int = 0
    lm_studio_url: str = ""

    @property
    def agent_model(self) -> str:
        return self.name.removeprefix(_AGENT_PREFIX).partition("/")[2]


def routes_for(workspace: Workspace, role: str) -> list[Route]:
    """The models to try, in order. With none, the built-in engine serves the role."""
    routes = named_routes(workspace, role)
    return [route for route in routes if route.takes_external or role not in OUTSIDE_ROLES]


def named_routes(workspace: Workspace, role: str) -> list[Route]:
    models, variables = workspace.settings.models, workspace.variables
    listed = _listed(workspace, role) or models.default
    if listed and listed[0].name.lower() == BUILT_IN:
        return []
    first, *fallbacks = [variables.get(name) for name in _ROLE_VARIABLES.get(role, ("",))]
    if role == "reflector":
        first = first or variables.get("OBSERVER_MODEL")
    names = [first, variables.get("LLM_MODEL")]
    has_server = models.base_url or _uses_openrouter(workspace)
    first = next((name for name in names if name and (has_server or _is_agent(name))), None)
    shell_defaults = _SHELL_DEFAULTS.get(role, [_SHELL_DEFAULT])
    if _uses_openrouter(workspace):
        stock = _STOCK.get(role, _USUAL_STOCK)
        first = first or (None if listed else stock[0])
        fallbacks = [name for name in fallbacks if name] or (
            [] if listed or _is_agent(first) else [*stock]
        )
    elif not models.base_url:
        # With nowhere to send them, variables and the shell version's stock names turn nothing on.
        fallbacks = [name for name in fallbacks if _is_agent(name)]
        listed = [choice for choice in listed if choice.name not in shell_defaults]
    choices = [*_named(first), *listed, *_named(*fallbacks)]
    if not choices and models.base_url:
        raise BadSetting(
            f"a model server is set but no model is named for the {role}; "
            f"set LLM_MODEL in .env, or models.default in {workspace.settings_file}"
        )
    if not choices and (problem := unclaimed_key(workspace)):
        workspace.warn(problem)
    routes = [_route(workspace, choice) for choice in choices if choice.name.lower() != BUILT_IN]
    return list({(route.litellm_name, route.base_url): route for route in routes}.values())


def unclaimed_key(workspace: Workspace) -> str:
    """What to tell a user who has put a key into .env, and not said whose it is."""
    has_server = workspace.settings.models.base_url or _uses_openrouter(workspace)
    if has_server or not workspace.dotenv.get("LLM_API_KEY") or _named_providers(workspace):
        return ""
    return (
        "LLM_API_KEY is not used, since no provider is named for it; set LLM_BASE_URL and "
        "LLM_MODEL, or set models.default to PROVIDER/MODEL, or rename it to OPENROUTER_API_KEY "
        "if it is OpenRouter's"
    )


def fit_for(routes: list[Route], *, external: bool) -> list[Route]:
    """Outside text could give orders to an agent that has tools, so it never reaches one."""
    fit = [route for route in routes if route.takes_external or not external]
    if routes and not fit:
        raise ModelDown(_withheld_from(routes))
    return fit


def warn_if_withheld(workspace: Workspace, role: str, instead: str) -> None:
    """Call it when a role has outside text to work on, and no model that may see it."""
    routes = named_routes(workspace, role)
    if routes and not any(route.takes_external for route in routes):
        workspace.warn(f"{_withheld_from(routes)}; {instead}")


def _withheld_from(routes: list[Route]) -> str:
    names = ", ".join(route.name for route in routes)
    return f"outside text is kept from {names}, whose tools are not known to be off"


def listed_names(workspace: Workspace, role: str) -> set[str]:
    """The models that the settings list for a role, as against variables and stock names."""
    return {choice.name for choice in _listed(workspace, role) or workspace.settings.models.default}


def _listed(workspace: Workspace, role: str) -> list[ModelChoice]:
    if role == "scoring":
        return workspace.settings.connectors.scoring.model
    return getattr(workspace.settings.models, role, [])


def _named(*names: str | None) -> list[ModelChoice]:
    return [Reader(Path(".env"), {}).section(ModelChoice, name) for name in names if name]


def _uses_openrouter(workspace: Workspace) -> bool:
    base_url = workspace.settings.models.base_url
    if base_url:
        return base_url.startswith("https://openrouter.ai/")
    return bool(workspace.dotenv.get("OPENROUTER_API_KEY"))


def _named_providers(workspace: Workspace) -> set[str]:
    """Of the listed models that need a key and have none of their own. A bare name gives ""."""
    listed = [(role, _listed(workspace, role)) for role in ("default", *ROLES)]
    return {
        _provider_in(choice.name)
        for role, choices in listed
        for choice in choices
        if not (choice.base_url or choice.api_key or choice.name.lower() == BUILT_IN)
        and not choice.name.startswith((_AGENT_PREFIX, *LOCAL_PREFIXES))
        and choice.name not in _SHELL_DEFAULTS.get(role, [_SHELL_DEFAULT])
    }


def _provider_in(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""


def _key_without_server(workspace: Workspace, name: str) -> Secret:
    """models.api_key, if it can be meant for nobody but this model's provider."""
    key, provider = workspace.settings.models.api_key, _provider_in(name)
    variable = f"{provider.upper() or 'PROVIDER'}_API_KEY"
    if not key or workspace.variables.get(variable):
        return Secret()
    owners = _named_providers(workspace)
    # The shell version took it for OpenRouter's, whose models are named like anthropic/… too.
    if workspace.variables.get("LLM_API_KEY", "").startswith("sk-or-"):
        owners.add("openrouter")

    def refuse() -> str:
        """Only at a call, so that messages are still archived."""
        raise BadSetting(
            f"LLM_API_KEY or models.api_key may not be meant for {name}, so nothing is sent; "
            f"set LLM_BASE_URL, or rename it after its provider, as in {variable} or "
            "OPENROUTER_API_KEY"
        )

    return key if provider and owners == {provider} else Secret(refuse)


def _route(workspace: Workspace, choice: ModelChoice) -> Route:
    models, name = workspace.settings.models, choice.name
    if not name:
        raise BadSetting(f"{workspace.settings_file}: an entry under models has no name")
    base_url, key, agent, takes_external = choice.base_url, choice.api_key, "", True
    if _is_agent(name) and not base_url:
        litellm_name, agent = name, name.split("/")[1]
        takes_external = _has_no_tools(workspace, agent, choice)
    elif base_url:
        litellm_name = f"openai/{name}"
    elif key or name.startswith(LOCAL_PREFIXES):
        litellm_name = name
    elif _uses_openrouter(workspace):
        already_prefixed = name.startswith("openrouter/") and name.count("/") > 1
        litellm_name = name if already_prefixed else f"openrouter/{name}"
        key = Secret(lambda: workspace.variables.get("OPENROUTER_API_KEY", ""))
        if models.base_url and models.api_key:
            key = models.api_key
    elif models.base_url:
        litellm_name, base_url, key = f"openai/{name}", models.base_url, models.api_key
    else:
        litellm_name, key = name, _key_without_server(workspace, name)
    prices = choice.input_usd_per_million, choice.output_usd_per_million
    context = choice.context_tokens or models.context_tokens
    return Route(
        name,
        litellm_name,
        base_url,
        key,
        context,
        prices,
        agent,
        takes_external,
        choice.reasoning_effort or models.reasoning_effort,
        choice.reply_tokens or models.reply_tokens,
        workspace.variables.get("LM_STUDIO_API_BASE", ""),
    )


def _is_agent(name: str | None) -> bool:
    return bool(name and name.startswith(_AGENT_PREFIX))


def _has_no_tools(workspace: Workspace, agent: str, choice: ModelChoice) -> bool:
    """Also refuses an agent that is not properly described."""
    declared, place = workspace.settings.models.agents, f"{workspace.settings_file}: models.agents"
    if choice.api_key:
        raise BadSetting(f"{choice.name} takes no api_key; name one in {place}.{agent}.env")
    if agent in TOOLS_ARE_OFF:
        return TOOLS_ARE_OFF[agent]
    if agent not in declared:
        known = [*TOOLS_ARE_OFF, *declared]
        hint = suggestion(agent, known) or f"; use {', '.join(known)}, or add it to {place}"
        raise BadSetting(f"{choice.name} names no known agent{hint}")
    command = declared[agent].command
    if not command:
        raise BadSetting(f"{place}.{agent} has no command; give one, such as [my-agent, --quiet]")
    takes_model = any("{model}" in word for word in command)
    if takes_model != any(choice.name.split("/")[2:]):
        has, name = ("has", f"{agent}/MODEL") if takes_model else ("has no", agent)
        raise BadSetting(
            f"{place}.{agent}.command {has} {{model}}; write agent/{name}, not {choice.name}"
        )
    return declared[agent].no_tools

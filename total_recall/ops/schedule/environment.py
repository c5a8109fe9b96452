"""A scheduled job has almost no variables. Which of the shell's go along, and which are lost."""

import contextlib
import os
import pwd
import re
import shutil
from collections.abc import Iterator

from total_recall.agents.hosts import VARIABLES
from total_recall.core.errors import BadSetting
from total_recall.core.settings.schema import Section
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.llm.routes import ROLES, Route, routes_for

# These say where something is, and never hold a secret.
_PLACES = (
    "AIE_CONFIG_FILE",
    "GNUPGHOME",
    "HF_HOME",
    "PASSWORD_STORE_DIR",
    "PYTHONPATH",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    *(name for names in VARIABLES.values() for name in names),
)
# The same, but a relative one starts at the workspace or is no path, so it stays as written.
_AS_WRITTEN = ("AIE_WORKSPACE", "HEALTH_DATA_DIR", "MEMORY_DIR", "SESSIONS_DIR", "TZ")
_PROVIDER_ENDINGS = "KEY|KEY_ID|API_BASE|API_VERSION|PROFILE|PROJECT|LOCATION|REGION_NAME"
_CRON_PATH = ("/usr/bin", "/bin")
# Programs that a stage runs although no setting names them.
_PROGRAMS = ("openclaw", "node", "gog", "himalaya", "todoist", "gh", "goplaces")


def carried_variables(workspace: Workspace) -> dict[str, str]:
    shell = {name: value for name, value in os.environ.items() if value}
    carried = {name: _absolute(shell[name]) for name in sorted(_PLACES) if name in shell}
    carried |= {name: shell[name] for name in _AS_WRITTEN if name in shell}
    if shell.get("HOME", _account_home()) != _account_home():
        carried["HOME"] = shell["HOME"]
    if folders := _program_folders(workspace):
        carried["PATH"] = os.pathsep.join([*folders, *_CRON_PATH])
    return carried


def lost_variables(workspace: Workspace) -> list[str]:
    """The names that stages use, that this shell has, and that cron will not."""
    used = {
        *_declared_variables(workspace.settings),
        *re.findall(r"\$\{?(\w+)", _settings_text(workspace)),
        *_model_variables(workspace),
    }
    kept = {*workspace.dotenv, *_PLACES, *_AS_WRITTEN, "HOME", "LOGNAME", "PATH"}
    return sorted(name for name in used - kept if os.environ.get(name))


def _absolute(paths: str) -> str:
    return os.pathsep.join(
        os.path.abspath(os.path.expanduser(path)) for path in paths.split(os.pathsep) if path
    )


def _account_home() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        return ""


def _program_folders(workspace: Workspace) -> list[str]:
    """Not the whole PATH, because cron allows a command only 1,000 characters."""
    named = re.findall(r"""command:[\s\["'-]*([\w.+-]+)(?![\w.+/-])""", _settings_text(workspace))
    drop_ins = workspace.settings.connectors.commands.values()
    named += [word for drop_in in drop_ins for word in drop_in.command[:1] if os.sep not in word]
    agents = [route.agent for route in _routes(workspace) if route.agent]
    found = filter(None, map(shutil.which, [*_PROGRAMS, *named, *agents]))
    folders = dict.fromkeys(os.path.dirname(os.path.abspath(path)) for path in found)
    return [folder for folder in folders if folder not in _CRON_PATH]


def _settings_text(workspace: Workspace) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", read_text(workspace.settings_file))


def _declared_variables(section: Section) -> Iterator[str]:
    """Of the sections that are switched on."""
    if getattr(section, "enabled", True):
        for key, (_, setting) in section.declared().items():
            if isinstance(value := getattr(section, key), Section):
                yield from _declared_variables(value)
            elif setting.variable:
                yield setting.variable


def _model_variables(workspace: Workspace) -> list[str]:
    """The variables that name a model, and those by which each provider in use is reached."""
    from total_recall.llm.program_calls import AgentProgram

    patterns = {f"(LLM|{'|'.join(ROLES).upper()})_(FALLBACK_)?MODEL"}
    for route in _routes(workspace):
        if route.agent:
            patterns |= set(map(re.escape, AgentProgram(workspace, route.agent).wanted_variables))
        elif not route.base_url:
            prefix = re.escape(_provider_prefix(route.litellm_name))
            patterns.add(rf"{prefix}\w*_({_PROVIDER_ENDINGS})")
    return [name for name in os.environ if re.fullmatch("|".join(patterns), name)]


def _routes(workspace: Workspace) -> Iterator[Route]:
    for role in ROLES:
        with contextlib.suppress(BadSetting):  # `doctor` reports it
            yield from routes_for(workspace, role)


def _provider_prefix(model: str) -> str:
    """By the custom that litellm follows. Asking litellm itself would take seconds."""
    provider = re.split("[/_-]", model)[0]
    other_names = {"bedrock": "aws", "claude": "anthropic", "gpt": "openai"}
    return other_names.get(provider, provider).upper()

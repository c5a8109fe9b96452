"""One call to an agent program: in an empty folder, with few variables, leaving nothing behind."""

import os
import re
import time

from total_recall.core.errors import Failure
from total_recall.core.outside.programs import (
    ProgramFailed,
    ProgramTimedOut,
    Sandbox,
    find_program,
    run_program,
)
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.redact import hide_everywhere, redact
from total_recall.core.workspace.home import Workspace
from total_recall.llm.programs import BUILT_IN, Agent, Complaint, Question, declared_agent
from total_recall.llm.prompts import Completion, Prompt
from total_recall.llm.routes import TOOLS_ARE_OFF
from total_recall.llm.tasks import ModelDown, ModelTimedOut, RateLimited, UnusableReply

# What any program needs to find the user's keyring, its runtime and the network.
_HARMLESS = (
    r"HOME|USER|LOGNAME|SHELL|PATH|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS"
    r"|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|DO_NOT_TRACK"
    r"|VOLTA_HOME|(ASDF|MISE)_DATA_DIR"
)
_SECRET_NAME = r"(?i)key|token|secret|password|bearer"
# Agents answer @file and $skill by pasting the file in. Look-alikes stand in during the call.
_MENTION = r"(?<![A-Za-z0-9])@|\$(?=[A-Za-z])"
_LOOK_ALIKES = {"@": "\uff20", "$": "\uff04"}

_REJECTED_OPTION = r"(?i)(unknown|unexpected|unrecognized) (option|argument|feature|configuration)"
_TOO_LONG = r"(?i)(prompt|input) is too long|context.(window|length)|exceeds the maximum number of"
_LIMIT = r"(?i)hit your .*limit|(usage|rate).limit|limit reached|quota|too many requests|\b429\b"
_LOGGED_OUT = r"(?i)\blog(ged)? ?in\b|sign in|authenticat|authoriz|auth method|api.key|\b401\b"
_VERSION_SECONDS = 30


class AgentProgram:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        self.name = name
        own = workspace.settings.models.agents.get(name)
        self._command = list(own.command) if own and own.command else [name]
        self._granted = own.env if own else []
        self.agent: Agent = (
            declared_agent(name, own) if own and name not in TOOLS_ARE_OFF else BUILT_IN[name]
        )

    @property
    def wanted_variables(self) -> list[str]:
        """Those that cron will miss unless they are in .env."""
        return [*self._granted, *(name for name in self.agent.variables if not _is_server(name))]

    def path(self) -> str:
        program = self._command[0]
        program = str(self._workspace.root / program) if os.sep in program else program
        if found := find_program(program, self._workspace.variables):
            return os.path.abspath(found)
        install = self.agent.package and f" (npm install -g {self.agent.package})"
        raise ModelDown(
            f"the program {self._command[0]} was not found; "
            f"install it{install}, or give its path as models.agents.{self.name}.command"
        )

    def version(self) -> str:
        command = [self.path(), *self._command[1:], "--version"]
        with Sandbox(_VERSION_SECONDS) as sandbox:
            output = run_program(
                command, self._variables(), seconds=_VERSION_SECONDS, sandbox=sandbox
            )
        return "".join(re.findall(r"\d+(?:\.\d+)+", output)[:1])

    def complete(self, prompt: Prompt, model: str) -> Completion:
        material = re.sub(_MENTION, lambda sign: _LOOK_ALIKES[sign[0]], prompt.material)
        try:
            answer = self._ask(prompt._replace(material=material), model)
        except Complaint as complaint:
            raise self._explained(complaint) from None
        except OSError as error:
            raise ModelDown(f"cannot prepare the call to {self.name}: {error}") from None
        text = answer.text
        for sign, alike in _LOOK_ALIKES.items():
            text = re.sub(rf"(?i){alike}|\\u{ord(alike):x}", sign, text)
        return answer._replace(text=text)

    def _run(self, prompt: Prompt, model: str) -> str:
        seconds = self._workspace.settings.models.timeout_seconds
        command = [self.path(), *(word.replace("{model}", model) for word in self._command[1:])]
        with Sandbox(seconds) as sandbox:
            launch = self.agent.launch(Question(prompt, model, sandbox, self._workspace.variables))
            command += launch.arguments
            variables = self._variables() | dict(launch.variables)
            for name, value in variables.items():
                if re.search(_SECRET_NAME, name):
                    hide_everywhere(value)  # the program may quote it in an error
            return run_program(
                command, variables, seconds=seconds, sandbox=sandbox, stdin=launch.stdin
            )

    def _ask(self, prompt: Prompt, model: str) -> Completion:
        try:
            answer = self.agent.read(self._run(prompt, model))
        except ProgramTimedOut as error:
            raise ModelTimedOut(f"{error}; models.timeout_seconds sets that time") from None
        except ProgramFailed as error:
            # The built-in ones say why in their JSON, on either stream.
            streams = (error.output, error.complaint) if self.agent.package else ()
            answer = next(filter(None, map(self.agent.read, streams)), None)
            if answer is None:
                raise Complaint(_telling_line(error.complaint or error.output) or error) from None
        if answer is None:
            raise Complaint(f"it printed no answer that can be read; try `{self.tested_install}`")
        return answer

    def _variables(self) -> dict[str, str]:
        """Only what is listed, so that no secret leaks and no stray key replaces the login."""
        workspace = self._workspace
        # A server that .env names is for litellm, and must not be sent the login.
        own = {*self.agent.variables} - {*filter(_is_server, workspace.dotenv)}
        variables = {
            name: value
            for name, value in workspace.variables.items()
            if name in own or name in self._granted or re.fullmatch(_HARMLESS, name)
        }
        # The node beside a script is the one that installed it. Cron's own may be too old.
        folders = [os.path.dirname(self.path()), variables.get("PATH") or os.defpath]
        return variables | {"PATH": os.pathsep.join(folders), "TOTAL_RECALL_NO_HOOKS": "1"}

    def _explained(self, complaint: Complaint) -> Failure:
        words = shorten(one_line(redact(str(complaint))), 300)
        agent = self.agent
        if agent.package and re.search(_REJECTED_OPTION, words):
            return ModelDown(
                f"this version of {self.name} rejects an option that confines it ({words}); "
                f"install one that is known to work: {self.tested_install}"
            )
        if complaint.resets_at or re.search(_LIMIT, words):
            wait = complaint.resets_at - time.time()
            return RateLimited(f"a usage limit was reached ({words})", wait if wait > 0 else None)
        if re.search(_TOO_LONG, words):
            return UnusableReply(f"the input does not fit; set models.context_tokens ({words})")
        if re.search(_LOGGED_OUT, words):
            return ModelDown(
                f"{self.name} is not logged in ({words}); {agent.log_in}. "
                f"It gets a key only if models.agents.{self.name}.env names it"
            )
        return ModelDown(words)

    @property
    def tested_install(self) -> str:
        return f"npm install -g {self.agent.package}@{self.agent.tested_version}"


def _is_server(variable: str) -> bool:
    return variable.endswith("_BASE_URL")


def _telling_line(complaint: str) -> str:
    """The cause may lie between warnings and a page of help. Else it tends to come last."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", complaint).strip().splitlines()
    for cause in (_REJECTED_OPTION, _LIMIT, _TOO_LONG, _LOGGED_OUT):
        if found := next((line for line in lines if re.search(cause, line)), ""):
            return found
    return " ".join(lines)[-300:]

"""Somebody with a new home, real agents that talk to a fake model, and Total Recall."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path

from fake_model import REPLY

SECONDS = 400
_PAUSE_SECONDS = 0.2
# Nobody closes a window in the instant of the reply, before the turn has ended.
_PAUSES_AFTER_A_REPLY = 15

VARIABLES = {
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "FAKE_KEY": "dummy",
    "GEMINI_API_KEY": "dummy",
    "OPENCLAW_DISABLE_BONJOUR": "1",
    "OPENCLAW_NO_AUTO_UPDATE": "1",
    "OPENCLAW_OFFLINE": "1",
    # Headless, Claude Code would ask its model before our MCP server has started.
    "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",
    "MCP_TIMEOUT": "60000",
    "COPILOT_AUTO_UPDATE": "false",
    "COPILOT_MODEL": "demo-1",
    "COPILOT_OFFLINE": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "PI_OFFLINE": "1",
}
SETTINGS = {
    ".claude/settings.json": '{"includeCoAuthoredBy": false}\n',
    ".claude.json": """\
{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
 "projects": {"PROJECT": {"hasTrustDialogAccepted": true}}}
""",
    ".codex/config.toml": """\
# A comment that must survive
model = "demo-1"
model_provider = "fake"
approval_policy = "never"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 60000
analytics.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }

[model_providers.fake]
name = "fake"
base_url = "URL/v1"
env_key = "FAKE_KEY"
wire_api = "responses"

[projects."PROJECT"]
trust_level = "trusted"
""",
    ".gemini/settings.json": """\
{
  // A comment that must survive
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}
""",
    ".qwen/settings.json": """\
{
  // A comment that must survive
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "openai"}}
}
""",
    ".qwen/.env": "OPENAI_API_KEY=dummy\nOPENAI_BASE_URL=URL/v1\nOPENAI_MODEL=demo-1\n",
    ".pi/agent/models.json": """\
{"providers": {"fake": {"baseUrl": "URL/v1", "api": "openai-completions", "apiKey": "dummy",
  "models": [{"id": "demo-1"}]}}}
""",
    ".config/opencode/opencode.jsonc": """\
{
  // A comment that must survive
  "autoupdate": false,
  "model": "fake/demo-1",
  "provider": {"fake": {"npm": "@ai-sdk/openai-compatible", "models": {"demo-1": {}},
    "options": {"baseURL": "URL/v1", "apiKey": "dummy"}}}
}
""",
    ".openclaw/openclaw.json": """\
{
  // A comment that must survive
  update: {checkOnStart: false},
  telemetry: {enabled: false},
  tools: {toolSearch: false}, // or the model has to search for MCP tools
  discovery: {mdns: {mode: "off"}},
  gateway: {mode: "local", bind: "loopback", auth: {mode: "token", token: "dummy-gateway-token"}},
  models: {
    catalogRefresh: {enabled: false},
    providers: {fake: {baseUrl: "URL/v1", apiKey: "dummy", api: "openai-completions",
      models: [{id: "demo-1", name: "Demo", contextWindow: 200000, maxTokens: 4096}]}},
  },
  agents: {defaults: {model: {primary: "fake/demo-1"}, heartbeat: {every: "0m"}}},
}
""",
}
_PLATFORM = "linux-x64" if os.uname().machine == "x86_64" else "linux-arm64"
# Each is followed by the prompt. All but OpenClaw's start a new session.
COMMANDS = {
    "claude-code": ["claude", "-p"],
    "codex": ["codex", "exec", "--skip-git-repo-check"],
    # Headless, Gemini hides the tools that it would have to ask about. The fake calls none.
    "gemini": ["gemini", "--skip-trust", "--yolo", "-m", "demo-1", "-p"],
    "openclaw": ["openclaw", "agent", "--agent", "main", "--message"],
    "copilot": ["copilot", "--allow-all", "-p"],
    "qwen": ["qwen", "--yolo", "-p"],
    "pi": ["pi", "--model", "fake/demo-1", "-p"],
    # Both versions have a program of this name, so each is taken from its own package.
    "opencode": [f"../@opencode/cli-{_PLATFORM}/bin/opencode", "run", "--standalone"],
    "opencode-1": [f"../opencode-{_PLATFORM}/bin/opencode", "run"],
}


class Person:
    def __init__(self, home, model):
        self.home, self.model = home, model
        self.project = home / "shop"
        self.project.mkdir()
        # Its name needs quoting in every host's shell.
        self.workspace = home / "Ana's memory"
        urls = dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], model.url)
        urls |= {"COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1", "PWD": str(self.project)}
        self._options = {"cwd": self.project, "text": True}
        self._options["env"] = os.environ | VARIABLES | urls | {"HOME": str(home)}
        for name, text in SETTINGS.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            text = re.sub(r"\bURL\b", model.url, text).replace("PROJECT", str(self.project))
            (home / name).write_text(text)

    def total_recall(self, *args):
        """The command's envelope."""
        program = Path(sys.executable).with_name("total-recall")
        command = [program, *args, "--json", "--workspace", self.workspace]
        return json.loads(subprocess.run(command, capture_output=True, **self._options).stdout)

    def say(self, host, prompt):
        """What the agent then sent to its model."""
        earlier = len(self.model.requests)
        with self._start(*COMMANDS[host], prompt, stdout=subprocess.PIPE) as agent:
            output = agent.communicate(timeout=SECONDS)[0]
        assert agent.returncode == 0, output
        sent = "\n".join(request.body.decode() for request in self.model.requests[earlier:])
        with (self.home / f"{host}.requests").open("a") as log:
            print(sent, file=log)
        assert prompt in sent, output
        return sent

    def type(self, host, prompt):
        """Open the agent's own screen with a first prompt, and close it after the reply."""
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 150))
        pipes = {"stdin": theirs, "stdout": theirs, "start_new_session": True}
        pipes["env"] = self._options["env"] | {"TERM": "xterm-256color"}
        with self._start(COMMANDS[host][0], prompt, **pipes) as agent:
            try:
                screen, deadline = b"", time.monotonic() + SECONDS
                while REPLY.encode() not in screen.partition(prompt.split()[-1].encode())[2]:
                    screen += _read_screen(ours)
                    (self.home / f"{host}.screen").write_bytes(screen)
                    assert agent.poll() is None, screen
                    assert time.monotonic() < deadline, screen
                for _ in range(_PAUSES_AFTER_A_REPLY):
                    _read_screen(ours)
                    time.sleep(_PAUSE_SECONDS)
            finally:
                agent.terminate()
                while agent.poll() is None:
                    _read_screen(ours)
        os.close(ours)
        os.close(theirs)

    def approve_codex_hooks(self):
        """What /hooks does on Codex's screen, with the hashes that Codex itself gives."""
        calls = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "t", "version": "1"}},
            },
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self._start("codex", "app-server", **pipes) as server:
            for call in calls:
                print(json.dumps(call), file=server.stdin, flush=True)
                replies = map(json.loads, server.stdout)
                reply = next(each for each in replies if each.get("id") == call["id"])
        [listed] = reply["result"]["data"]
        assert not listed["warnings"]
        with (self.home / ".codex/config.toml").open("a") as file:
            for hook in listed["hooks"]:
                file.write(f'\n[hooks.state."{hook["key"]}"]\n')
                file.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    @contextmanager
    def gateway(self):
        """OpenClaw runs hooks only in its Gateway."""
        log, deadline = self.home / "gateway.log", time.monotonic() + SECONDS
        with (
            log.open("w") as file,
            self._start("openclaw", "gateway", "run", stdout=file) as server,
        ):
            try:
                while "[gateway] ready" not in log.read_text():
                    assert server.poll() is None, log.read_text()
                    assert time.monotonic() < deadline, log.read_text()
                    time.sleep(0.5)
                yield
            finally:
                server.terminate()

    def _start(self, program, *args, **pipes):
        command = [Path(os.environ["E2E_BIN"], program), *args]
        return subprocess.Popen(command, **self._options | {"stderr": subprocess.STDOUT} | pipes)


def _read_screen(terminal):
    """What is new. A program that asks where the cursor is gets an answer."""
    if not select.select([terminal], [], [], _PAUSE_SECONDS)[0]:
        return b""
    shown = os.read(terminal, 65536)
    os.write(terminal, b"\x1b[1;1R" * shown.count(b"\x1b[6n"))
    return shown

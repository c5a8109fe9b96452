"""A running `serve`, as each host writes a remote MCP server."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from total_recall.core.errors import BadUsage
from total_recall.core.text.redact import hide_everywhere
from total_recall.core.workspace.projects import common_git_folder

VARIABLE = "TR_PAT"

_URL = r"(?i)https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w.~%/-]*)?"


class _Form(NamedTuple):
    # The keys that name the transport, or the like.
    fixed: dict[str, Any]
    # What the host replaces with its folder.
    project: str = ""
    url_key: str = "url"
    headers_key: str = "headers"
    variable: str = f"${{{VARIABLE}}}"


_FORMS = {
    "claude-code": _Form({"type": "http"}, "${PWD:-}"),
    # Codex fills in no variable, except as the whole of a header.
    "codex": _Form(
        {"env_http_headers": {"Total-Recall-Project": "PWD"}}, headers_key="http_headers"
    ),
    "gemini": _Form({}, "${PWD}", url_key="httpUrl"),
    "cursor": _Form({}, "${workspaceFolder}", variable=f"${{env:{VARIABLE}}}"),
    "openclaw": _Form({"transport": "streamable-http"}),
}


class Brain(NamedTuple):
    url: str
    # Without one, the host reads the variable.
    token: str = ""

    def entry(self, host: str, earlier: dict[str, Any]) -> dict[str, Any]:
        """Keys and headers that the user added to the `earlier` entry stay."""
        form, entry = _FORMS[host], dict(earlier)
        project = f"&project={form.project}" if form.project else ""
        entry |= form.fixed | {form.url_key: f"{self.url}/mcp?agent={host}{project}"}
        headers = entry.get(form.headers_key)
        headers = dict(headers) if isinstance(headers, dict) else {}
        headers["Authorization"] = f"Bearer {self.token or form.variable}"
        entry.pop("bearer_token_env_var", None)
        if host == "codex" and not self.token:
            del headers["Authorization"]
            entry["bearer_token_env_var"] = VARIABLE
        return {
            key: value
            for key, value in (entry | {form.headers_key: headers}).items()
            if value != {}
        }

    def for_file(self, path: Path) -> "Brain":
        """People keep their settings in repositories, often behind a link."""
        is_versioned = common_git_folder(Path(os.path.realpath(path)).parent)
        return self._replace(token="") if is_versioned else self

    def notes(self, path: Path) -> list[str]:
        notes = [f"Its tools come from {self.url}, so `total-recall serve` must be running there."]
        if not self.for_file(path).token:
            cause = "That file is in a git repository, so it got no token. " if self.token else ""
            notes.append(f"{cause}Set {VARIABLE} to the token wherever you start the agent.")
        address = urlsplit(self.url)
        if address.scheme == "http" and address.hostname not in ("127.0.0.1", "localhost", "::1"):
            notes.append("With http, the token crosses the network unencrypted; prefer https.")
        return notes


def parse_brain(url: str, token: str, hosts: tuple[str, ...]) -> Brain:
    """No error repeats what was typed, which may hold a secret."""
    url, token = url.strip(), token.strip()
    hide_everywhere(token)
    if not hosts or not _FORMS.keys() >= set(hosts):
        raise BadUsage(f"with --brain, name one or more of {', '.join(_FORMS)}")
    if not re.fullmatch(_URL, url, re.ASCII):
        raise BadUsage("--brain takes an address like http://127.0.0.1:3000, with no ? or password")
    if not re.fullmatch(r"(trt_\w+)?", token, re.ASCII):
        raise BadUsage("--token takes what `total-recall token create` printed: trt_…")
    return Brain(url.rstrip("/").removesuffix("/mcp"), token)


def brain_in_server(entry: object, host: str) -> str:
    """The server's address, if `connect --brain` wrote this entry."""
    if not isinstance(entry, dict) or host not in _FORMS:
        return ""
    found = re.fullmatch(rf"(.+)/mcp\?agent={host}(?:&.*)?", str(entry.get(_FORMS[host].url_key)))
    return found[1] if found else ""

"""What connectors share: getting a document or a program's output, and making its text safe."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from total_recall.ambient.sensors.publish import read_events
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.outside.http import Response, request
from total_recall.core.outside.programs import ProgramFailed, run_program
from total_recall.core.settings.ambient import Calendar, Gmail
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.redact import storable
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

_GOG_LOGIN_NEEDED = 4
_BLOCK_TAGS = frozenset({"br", "div", "h1", "h2", "h3", "h4", "li", "p", "td", "th", "tr"})
_HIDDEN_TAGS = frozenset({"script", "style", "title"})

# How long an event is remembered once it is no longer printed. Without an id, the same words may
# be news again: a backup that failed on Monday can fail on Thursday.
_KEPT_WITH_ID = timedelta(days=limits.SEEN_WITH_ID_DAYS)
_KEPT_WITHOUT_ID = timedelta(hours=limits.SEEN_WITHOUT_ID_HOURS)


def call_seconds(source: Source) -> float:
    return min(limits.CONNECTOR_CALL_SECONDS, source.deadline.left())


def is_file(address: str) -> bool:
    return "://" not in address.strip().removeprefix("file://")


def read_document(
    workspace: Workspace, source: Source, address: str, headers: Mapping[str, str] | None = None
) -> Response:
    """From the web or from a file. No error repeats the address, which may be a secret."""
    address = re.sub("(?i)^webcals?://", "https://", address.strip()).removeprefix("file://")
    if not is_file(address):
        return request("the server", "GET", address, seconds=call_seconds(source), headers=headers)
    try:
        with workspace.paths.resolve(address).open("rb") as file:
            body = file.read(limits.HTTP_BYTES + 1)
    except OSError as error:
        raise Failure(
            f"its file cannot be read ({error.strerror}); "
            "give an https:// address, or a path that is absolute or starts at the workspace"
        ) from None
    if len(body) > limits.HTTP_BYTES:
        raise Failure(f"its file is over the limit of {limits.HTTP_BYTES >> 20} MB")
    return Response(200, {}, body)


def unexpected(body: bytes, wanted: str) -> Failure:
    """The error for a document of the wrong kind."""
    is_page = re.search(rb"(?i)<(!doctype html|html|body)", body[:2000])
    got = "a web page" if is_page else "something else" if body.strip() else "nothing"
    return Failure(f"got {got} in place of {wanted}; check that its address opens without a login")


def run_for_json(source: Source, command: Sequence[str], variables: Mapping[str, str]) -> Any:
    output = run_program(command, variables, seconds=call_seconds(source))
    try:
        return json.loads(output)
    except ValueError:
        raise Failure(f"{command[0]} printed no JSON; check its version and login") from None


def objects(value: object, key: str, program: str) -> list[Record]:
    """The objects of a list, which may be bare or stand under `key`."""
    if isinstance(value, dict) and (key in value or value.keys() <= {"nextPageToken"}):
        value = value.get(key) or []
    if not isinstance(value, list):
        raise Failure(f"{program} gave no list of {key}; check its version and login")
    return [item for item in value if isinstance(item, dict)]


def gog_variables(workspace: Workspace, login: Calendar | Gmail) -> dict[str, str]:
    own = {"GOG_ACCOUNT": login.account, "GOG_KEYRING_PASSWORD": login.keyring_password.reveal()}
    return workspace.variables | {name: value for name, value in own.items() if value}


def gog_pages(
    source: Source, arguments: Sequence[str], variables: Mapping[str, str], key: str
) -> Iterator[tuple[list[Record], bool]]:
    """Each page of a list, asked for only when it is wanted, and whether another follows."""
    more: list[str] = []
    while True:
        try:
            answer = run_for_json(source, ["gog", *arguments, *more, "--json"], variables)
        except ProgramFailed as error:
            if error.status == _GOG_LOGIN_NEEDED:
                raise Failure(f"{error}; log in again with `gog auth add`") from None
            raise
        token = at(answer, "nextPageToken")
        yield objects(answer, key, "gog"), bool(token)
        if not token:
            return
        more = ["--page", str(token)]


def clean(value: object, characters: int = 200) -> str:
    """Outside text as one redacted line. It is cut last, so that no half of a secret is left."""
    return shorten(one_line(storable(str(value or "")[: characters + 5000])), characters)


def strip_html(markup: str) -> str:
    reader = _VisibleText()
    # The parser raises on `<![if …]>`, which Outlook writes, when it does not know the keyword.
    reader.feed(re.sub(r"<!\[(?!CDATA)(?!endif\]--)[^<>]*>", "", markup))
    reader.close()
    return "".join(reader.parts)


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in _HIDDEN_TAGS
        if tag == "blockquote":
            self.parts.append("\n> ")
        elif tag in _BLOCK_TAGS:
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        if tag == "blockquote":
            self.parts.append("\n")
        elif tag in _BLOCK_TAGS:
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(re.sub(r"\s+", " ", data))


def poll_program(
    workspace: Workspace,
    source: Source,
    state: Record,
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: Path,
) -> Poll:
    variables = {**variables, "TOTAL_RECALL_WORKSPACE": str(workspace.root)}
    try:
        output = run_program(command, variables, seconds=source.deadline.seconds, folder=folder)
    except ProgramFailed as error:
        return news_in(workspace, source, error.output, state, str(error))
    return news_in(workspace, source, output, state)


def news_in(
    workspace: Workspace, source: Source, lines: str, state: Record, error: str = ""
) -> Poll:
    """`error` is why the lines may not be all that there are."""
    now = workspace.now()
    printed, faults = read_events(workspace, lines, source.label)
    if faults and not printed:
        return Poll([], state, faults, error or "it printed no event that could be read")
    ends = {mark: parse_time(str(entry)[:20]) or now for mark, entry in state.items()}
    seen = {mark: entry for mark, entry in state.items() if error or ends[mark] > now}
    events = []
    # Of the lines with one id, as in a log, the last says how things stand.
    last = {event.id: (event, record) for event, record in printed}
    for event, record in last.values():
        if str(record.get("id")) == event.id:
            mark, kept = digest(event.id), _KEPT_WITH_ID
        else:
            mark, kept = digest(json.dumps(record, sort_keys=True)), _KEPT_WITHOUT_ID
            event = replace(event, id=f"{source.label}-{digest(mark, stamp(now))}")
        # An id that now says something else is news.
        if mark not in state or str(state[mark]).partition(" ")[2] not in ("", event.news):
            events.append(event)
        seen[mark] = f"{stamp(now + kept)} {event.news}"
    return Poll(events, seen, faults, error)

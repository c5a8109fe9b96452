"""Announces review requests, mentions and failed runs, and says when each is dealt with."""

import re
from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import urlsplit

from total_recall.ambient.sensors.reading import call_seconds, clean, unexpected
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.outside.http import RequestFailed, Response, request
from total_recall.core.outside.programs import find_program, run_program
from total_recall.core.text.display import digest
from total_recall.core.text.redact import hide_everywhere
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

# By GitHub's reason for a notification: the event's type, its importance, and its first words.
_NEWS = {
    "review_requested": ("review_requested", 0.7, "Review requested in"),
    "mention": ("mentioned", 0.65, "Mentioned in"),
    "team_mention": ("mentioned", 0.55, "Your team was mentioned in"),
    # GitHub sends this only to whoever set the run off.
    "ci_activity": ("run_failed", 0.75, "In"),
}
_LOOKED_BACK = timedelta(days=7)


class GitHub:
    def __init__(self, workspace: Workspace, source: Source) -> None:
        self._source = source
        self.url = workspace.settings.connectors.github.base_url.strip().rstrip("/")
        self._headers = {
            "Authorization": f"Bearer {self._token(workspace)}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    def _token(self, workspace: Workspace) -> str:
        if token := workspace.settings.connectors.github.token:
            return token.reveal()
        if not find_program("gh", workspace.variables):
            raise BadSetting("set connectors.github.token, or install gh and run `gh auth login`")
        host = urlsplit(self.url).netloc.removeprefix("api.")
        command = ["gh", "auth", "token", f"--hostname={host}"]
        printed = run_program(command, workspace.variables, seconds=call_seconds(self._source))
        hide_everywhere(printed.strip())
        return printed.strip()

    def get(self, url: str) -> Response:
        if not url.startswith(f"{self.url}/"):
            raise Failure("GitHub named another server, which must not get the token")
        seconds = call_seconds(self._source)
        return request("GitHub", "GET", url, seconds=seconds, headers=self._headers)

    def unread(self, since: str) -> Iterator[object]:
        url = f"{self.url}/notifications?per_page=50&since={since}"
        for _ in range(limits.GITHUB_PAGES):
            response = self.get(url)
            if not isinstance(page := response.json(), list):
                raise unexpected(response.body, "a list of notifications")
            yield from page
            if not (
                more := re.search(r'<([^<>]+)>; *rel="next"', response.headers.get("link", ""))
            ):
                return
            url = more[1]

    def awaits_review(self, url: str) -> bool:
        """A notification keeps its reason through the review and the merge."""
        try:
            pull = self.get(url).json()
        except RequestFailed as error:
            if error.response and error.response.status in (403, 404) and not error.retry_after:
                return True  # the token may read notifications only
            raise
        asked = at(pull, "requested_reviewers") or at(pull, "requested_teams")
        return at(pull, "state") == "open" and bool(asked)


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    """The state has, for each unread thread, when it last changed and what was announced."""
    github, now = GitHub(workspace, source), workspace.now()
    after: Record = {}
    events, problems = [], []
    for thread in github.unread(stamp(now - _LOOKED_BACK)):
        id, changed = clean(at(thread, "id")), clean(at(thread, "updated_at"))
        if not id or not isinstance(at(thread, "subject", "title"), str):
            problems.append(f"the notification {id or 'without an id'} has no subject; skipped")
        elif at(state, id, "changed") == changed:
            after[id] = state[id]
        elif (reason := str(at(thread, "reason"))) in _NEWS:
            type = _NEWS[reason][0] if _wants_the_user(github, thread) else ""
            after[id] = {"changed": changed, "type": type}
            if type and at(state, id, "type") != type:
                events.append(_event(workspace, thread, f"github-{id}"))
    for id in state:
        if at(state, id, "type") and not at(after, id, "type"):
            key = f"github-{id}"
            settled = f"{key}-{digest(stamp(now), length=6)}"
            events.append(
                Event(settled, "github", "request_settled", now, 0.1, payload={"key": key})
            )
    return Poll(events, after, problems)


def _wants_the_user(github: GitHub, thread: object) -> bool:
    reason, url = at(thread, "reason"), at(thread, "subject", "url")
    if reason == "ci_activity":  # only its title tells how the run ended
        return bool(re.search(r"workflow run\b.*\bfailed\b", at(thread, "subject", "title")))
    return reason != "review_requested" or not url or github.awaits_review(str(url))


def _event(workspace: Workspace, thread: object, key: str) -> Event:
    type, importance, lead = _NEWS[at(thread, "reason")]
    name, page = (clean(at(thread, "repository", field)) for field in ("full_name", "html_url"))
    if numbered := re.search(
        r"/(pull|issue|discussion)s/(\d+)$", str(at(thread, "subject", "url"))
    ):
        name += f"#{numbered[2]}"
        page += f"/{numbered[1]}{'s' * (numbered[1] != 'pull')}/{numbered[2]}"
    elif type == "run_failed":
        page += "/actions"
    title = f"{lead} {name}: {clean(at(thread, 'subject', 'title'))}"
    id = f"{key}-{digest(type, str(at(thread, 'updated_at')), length=6)}"
    payload = {"key": key, "title": title, "link": page}
    return Event(id, "github", type, workspace.now(), importance, None, True, payload)

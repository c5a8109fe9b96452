"""What a source is, and how it asks its service."""

import re
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

from total_recall.ambient.research.pace import Pace, Rate
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.http import RequestFailed, Response, send
from total_recall.core.text.display import one_line
from total_recall.core.text.words import STOPWORDS
from total_recall.core.version import __version__
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

_MAX_WORDS = 40
# After a 429 that does not say for how long.
_USUAL_PAUSE_SECONDS = 600


class Page(NamedTuple):
    """Without text, it is a link that is still to be fetched."""

    url: str
    title: str = ""
    text: str = ""
    # It came from a host that the user allowed, so its words may be theirs.
    is_private: bool = False


class Client:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings.research
        self.pace = Pace(workspace)
        contact = quote(one_line(self.settings.contact), safe="@:/+ ") or "personal research notes"
        self.headers = {"User-Agent": f"total-recall/{__version__} ({contact})"}

    def get(self, service: str, rate: Rate, url: str, params: Record, **headers: str) -> Response:
        """It follows no redirect, which could carry a key or a topic to somebody else."""
        self.pace.take_turn(service, rate)
        options: Record = {"params": params, "headers": self.headers | headers}
        try:
            return send(
                service, "GET", url, max_bytes=limits.SEARCH_ANSWER_BYTES, redirects=0, **options
            )
        except RequestFailed as error:
            self.obey(service, error)
            raise

    def obey(self, service: str, error: RequestFailed) -> None:
        if error.retry_after is not None:
            self.pace.pause(service, error.retry_after)
        elif error.response and error.response.status == 429:
            self.pace.pause(service, _USUAL_PAUSE_SECONDS)


class Source(Protocol):
    """A module. `search` raises a Failure if its service gave no answer."""

    NAME: str

    def is_on(self, workspace: Workspace) -> bool: ...

    def search(self, client: Client, topic: str) -> list[Page]: ...


def plain_query(topic: str) -> str:
    """Without the signs that a search engine takes for a command, such as !bang or -word."""
    words = (re.sub(r"^[!:<+-]+|!+$", "", word) for word in topic.split())
    return " ".join([word for word in words if word][:_MAX_WORDS])


def keywords(topic: str) -> list[str]:
    """For the services that find only what has every word of a query."""
    words = re.sub(r"""[][(){}"“”?!,;:*~\\|]""", " ", topic).split()
    bare = [word.strip(".-'") for word in words if any(map(str.isalnum, word))]
    return [word for word in bare if word.casefold() not in STOPWORDS] or bare


def json_object(service: str, response: Response) -> Record:
    answer = response.json()
    if not isinstance(answer, dict):
        raise Failure(f"{service} sent no JSON; check research.{service.lower()}.url")
    return answer


def records_at(value: Any, *path: str) -> list[Record]:
    """The objects of a list deep in an answer. Services leave out a list that is empty."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_at(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""

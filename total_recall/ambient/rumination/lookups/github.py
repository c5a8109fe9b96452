"""Turns a query into one of the gh commands that only read."""

import re

from total_recall.ambient.rumination.lookups.tool import BadQuery, plain_words

USAGE = (
    "GitHub: `status`; issue list|view|status, pr list|view|status|checks|diff, run list|view or "
    "repo view, then owner/name and any number; search issues|prs|repos|commits|code, then words. "
    "Query: pr view example/shop 12"
)

# A third part would name another host.
_REPOSITORY = r"(?P<repository>\w[\w-]*/[\w.-]+)"
_IN_REPOSITORY = "issue (?:list|view|status)|pr (?:list|view|status|checks|diff)|run (?:list|view)"
_SEARCH = "search (?:issues|prs|repos|commits|code)"


def check(query: str) -> str:
    query = query.removeprefix("gh ") or "status"
    # As gh itself would have it: `pr view 12 --repo example/shop`.
    query = re.sub(r"( \d+)? (?:-R|--repo)[ =](\S+)", r" \2\1", query)
    arguments(query)
    return query


def arguments(query: str) -> list[str]:
    words = plain_words(query).split()
    if query in ("status", "auth status") or re.fullmatch(f"repo view {_REPOSITORY}", query):
        return words
    if re.fullmatch(rf"{_SEARCH}(?: [^-\s]\S*)+", query):
        return words
    if found := re.fullmatch(rf"(?:{_IN_REPOSITORY})(?: {_REPOSITORY})?(?: #?(\d+))?", query):
        repository, number = found.groups()
        return [*words[:2], *filter(None, [number, repository and f"--repo={repository}"])]
    raise BadQuery("use a gh command that only reads, with no options")

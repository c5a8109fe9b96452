"""Settings for background research."""

from total_recall.core.settings.schema import Secret, Section, setting


class Wikipedia(Section):
    enabled: bool = setting(True, "Search it")
    url: str = setting("https://en.wikipedia.org/w/api.php", "Or that of another language")


class Arxiv(Section):
    enabled: bool = setting(True, "Search its abstracts")
    url: str = setting("https://export.arxiv.org/api/query", "Its API")


class DuckDuckGo(Section):
    enabled: bool = setting(True, "Ask for an instant answer, which is no web search")
    url: str = setting("https://api.duckduckgo.com/", "Its API")


class Brave(Section):
    api_key: Secret = setting("", "With a key, the web is searched through Brave")
    url: str = setting("https://api.search.brave.com/res/v1/web/search", "Its API")
    monthly_requests: int = setting(500, "Brave bills what exceeds your credit")


class Searxng(Section):
    shorthand = "url"

    url: str = setting("", "An instance that answers in JSON, such as http://localhost:8888")


class Research(Section):
    """Looks up the topics that you add with `research add`. They are sent to these services."""

    enabled: bool = setting(False, "Afterwards, run `total-recall schedule install` again")
    contact: str = setting("", "A mail or web address for the User-Agent, as Wikipedia asks")
    topics_per_run: int = setting(3, "It runs once an hour", within=(1, 100))
    max_depth: int = setting(1, "How many steps gaps may lead from your topic", within=(0, 3))
    allow_hosts: list[str] = setting([], "Private hosts whose pages may be read: name or name:port")
    wikipedia: Wikipedia
    arxiv: Arxiv
    duckduckgo: DuckDuckGo
    brave: Brave
    searxng: Searxng

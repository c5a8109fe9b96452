"""A small web on loopback, with every source that research asks."""

import os
from datetime import datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

from loopback import Answer

AGENDA = "memory/research-agenda.jsonl"
TOPIC = "tidal turbines"
FACT = "Tidal turbines turn the flow of sea water into electricity."
SITE = "The Example Sound array has 4 tidal turbines and began to supply power in 2018."
MYTH = "It is a myth that tidal turbines slow the rotation of the Earth noticeably."
PAPER = "We measure the wakes of tidal turbines in a narrow channel over two winters."
BLADES = "The blades of tidal turbines are inspected by divers every second summer."
SOURCES = ("wikipedia", "arxiv", "duckduckgo", "brave", "searxng")


def query(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def html(*paragraphs, head="", headers=None, encoding="utf-8"):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    page = (
        f"<html><head>{head}<title>A page</title></head><body><nav><a href='/'>Buy tidal turbines "
        f"cheaply in our shop today</a></nav><article>{body}</article></body></html>"
    )
    return Answer(page.encode(encoding), headers={"Content-Type": "text/html"} | (headers or {}))


def atom(*summaries, total=None):
    entries = "".join(
        f"<entry><id>http://arxiv.example/abs/{number}</id><title>Wakes</title>"
        f"<summary>{summary}</summary></entry>"
        for number, summary in enumerate(summaries)
    )
    return (
        '<feed xmlns="http://www.w3.org/2005/Atom" '
        'xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/"><opensearch:totalResults>'
        f"{len(summaries) if total is None else total}</opensearch:totalResults>{entries}</feed>"
    )


def article(text):
    def answer(request):
        if "srsearch" in query(request):
            return {"query": {"search": [{"title": "Tidal turbine"}]}}
        return {"query": {"pages": [{"title": "Tidal turbine", "extract": text}]}}

    return answer


def claim(text, quote=None, confidence=0.8, source="s1"):
    return {"claim": text, "source": source, "quote": quote or text, "confidence": confidence}


def reply(*claims, gaps=()):
    return {"claims": list(claims), "gaps": list(gaps)}


class Net:
    """Only Wikipedia is on at first. No address of a real service is left in the settings."""

    def __init__(self, cli, home, serve):
        self._cli, self._home = cli, home
        self.servers = {name: serve() for name in (*SOURCES, "site")}
        vars(self).update(self.servers)
        self.wikipedia.script(article(f"{FACT}\n{SITE}\n{MYTH}"))
        self.arxiv.script(atom(PAPER))
        self.site.script(html(BLADES))
        self.link(f"{self.site.url}/page")
        self.use("wikipedia")

    def use(self, *names, **settings):
        sections = {
            name: {"url": self.servers[name].url, "enabled": name in names} for name in SOURCES[:3]
        }
        sections["brave"] = {"url": self.brave.url, "api_key": "brave-key" * ("brave" in names)}
        sections["searxng"] = {"url": self.searxng.url * ("searxng" in names)}
        allowed = [self.site.url.removeprefix("http://")]
        self._home.configure(
            research={"enabled": True, "allow_hosts": allowed} | sections | settings
        )

    def link(self, *urls):
        results = [{"url": url, "title": "A page"} for url in urls]
        self.searxng.script({"results": results})
        self.brave.script({"web": {"results": results}})

    def run(self, *args, after=timedelta(hours=1)):
        now = datetime.fromisoformat(os.environ["TOTAL_RECALL_NOW"])
        self._home.set_clock((now + after).isoformat())
        return self._cli("research", *args)

    def look_up(self, topic=TOPIC, *args):
        """Add a topic and run the stage. Gives what `research show --json` does."""
        id = self._cli.data("research", "add", topic, *args)["id"]
        self.last = self.run()
        return self._cli.data("research", "show", id)

    @property
    def requests(self):
        return [request for server in self.servers.values() for request in server.requests]


def bodies(item):
    return "\n".join(node["body"] for node in item["results"])

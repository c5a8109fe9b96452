"""The dashboard over plain HTTP, used as a person uses it, and a workspace for it to show."""

import json

import lxml.html

from total_recall.core.workspace.home import open_workspace
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import Node


class Page:
    def __init__(self, client, answer):
        self._client, self.status, self.html = client, answer.status_code, answer.text
        self.address = answer.url.raw_path.decode()
        self.tree = lxml.html.fromstring(answer.text)
        self.text = words(self.tree.find("body"))

    @classmethod
    def open(cls, client, address):
        return cls(client, client.get(address))

    def texts(self, path):
        return [words(element) for element in self.tree.xpath(path)]

    def section(self, id):
        return words(self.tree.get_element_by_id(id))

    @property
    def cited(self):
        return self.texts("//li[contains(@class, 'cited')]/p[contains(@class, 'text')]")

    @property
    def rows(self):
        return self.texts("//main//a[contains(@class, 'whole')]")

    def follow(self, label):
        link = next(link for link in self.tree.xpath("//main//a") if label in words(link))
        return Page.open(self._client, link.get("href"))

    def tick(self, *labels, ticked=True):
        for label in self.tree.xpath("//label[@class='tick']"):
            if any(one in words(label) for one in labels):
                label.find("input").checked = ticked
        return self

    def press(self, label, nth=0, **typed):
        """Send the form of a button, with its fields as the page has them or as typed."""
        button = [one for one in self.tree.xpath("//button") if words(one) == label][nth]
        form = next(button.iterancestors("form"))
        fields = {}
        outside = self.tree.xpath("//input[@form=$id]", id=form.get("id", ""))
        values = [*form.form_values(), *((one.name, one.value) for one in outside if one.value)]
        for name, value in [*values, (button.get("name"), button.get("value"))]:
            fields.setdefault(name, []).append(value)
        fields.pop(None, None)
        action = button.get("formaction") or form.action
        answer = self._client.post(action, data=fields | typed, follow_redirects=True)
        return Page(self._client, answer)


def words(element):
    return " ".join(element.text_content().split())


def store(body, origin="agent", **fields):
    workspace = open_workspace()
    with changing_vault(workspace) as vault:
        return vault.admit(Node(body=body, origin=origin, **fields)).node


def add_calls(home, *calls, day="2031-04-08"):
    usual = {"timestamp": f"{day}T09:00:00Z", "role": "observer", "outcome": "ok", "seconds": 2}
    lines = (json.dumps(usual | call) + "\n" for call in calls)
    home.write(f"logs/ledger/{day}.jsonl", "".join(lines))


def talk(home, cli, *messages, **fields):
    cli.ok("observer", home.say(*messages, **fields))


def fill(home, cli, webhook, mark=""):
    """Something on every page. `mark` goes into each kind of stored text."""
    home.configure(
        notifications={"webhook": {"enabled": True, "url": webhook.url}},
        profile={"primary_user_name": f"Ana{mark}"},
    )
    home.write(
        "memory/observations.md",
        f"Date: 2031-03-01\n- 🟡 09:00 The stand was serviced{mark}. "
        "<!-- dc:type=event dc:importance=4 dc:id=o-0123456789ab -->\n",
    )
    talk(
        home,
        cli,
        "Good morning.",
        {"role": "assistant", "content": f"Hello{mark}.", "name": f"Helper{mark}"},
        f"We chose Postgres for billing{mark}.",
        {"role": "assistant", "content": "Noted."},
        f"Never run a migration without a backup{mark}.",
        cwd=f"/work/shop{mark}",
        session=f"monday{mark}",
    )
    cli.ok("remember", f"Always use tabs for indentation{mark}.", "--rule")
    cli.ok("remember", f"Never use tabs for indentation{mark}.")
    store(f"Chains wear out{mark}.", "external", tags=(f"t{mark}",), sources=(f"page{mark}",))
    cli.ok("dream")
    payload = {"title": f"The certificate expires{mark}", "urgent": True}
    event = {"source": f"monitor{mark}", "importance": 0.95, "payload": payload}
    cli.ok("emit", input=json.dumps(event | {"expires_at": "2031-04-08T11:00:00Z"}))
    cli.ok("rumination")
    cli.ok("emergency-surface")
    cli.ok("reminders", "add", f"Order brake pads{mark}", "now")
    home.write("memory/rumination/drafts/a.md", f"# Draft: Agenda{mark}\n\n---\n\nHi Sam{mark}\n")
    home.write("memory/2031-04-07.md", f"- Trued a wheel{mark}\n")
    failure = {"ok": False, "last_error": f"no route{mark}", "warnings": [f"slow{mark}"]}
    home.write("logs/runs/sync.json", json.dumps(failure))
    limited = {"outcome": "rate_limited", "cooldown_until": "2031-04-08T10:00:00Z"}
    add_calls(
        home,
        {"model": f"acme/swift{mark}", "role": f"observer{mark}", "usd": 0.25, "score": 0.9},
        {"model": f"orbit{mark}/sage", "input_tokens": 1200, "retry_after": 3600, **limited},
    )

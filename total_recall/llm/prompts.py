"""A prompt is our instructions and their material. A reply must hold the JSON asked for."""

import json
import re
from importlib import resources
from string import Template
from typing import NamedTuple

from total_recall.core.text.display import OWN_CALL, count_tokens
from total_recall.core.text.redact import redact, redact_json
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.tasks import UnusableReply

_MAX_STARTS = 2000


class Prompt(NamedTuple):
    instructions: str
    material: str
    # Whether the material may hold text that neither the user nor their agent wrote.
    external: bool = True

    def tokens(self) -> int:
        return count_tokens(self.instructions) + count_tokens(self.material)


class Completion(NamedTuple):
    text: str
    finish_reason: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    billed_usd: float | None = None
    ran_out_thinking: bool = False
    # Why the input was refused, if this only answers a trivial question in its place.
    refusal: str = ""


def make_prompt(
    workspace: Workspace, name: str, material: str = "", *, external: bool = True
) -> Prompt:
    """Use config/prompts/<name>.md, which may name $user, $assistant, $household and $now."""
    template = resources.files("total_recall.config") / f"prompts/{name}.md"
    profile = workspace.settings.profile
    instructions = Template(template.read_text("utf-8")).safe_substitute(
        user=profile.primary_user_name,
        assistant=profile.assistant_name,
        household=profile.household_context,
        now=workspace.now().astimezone(workspace.zone).strftime("%A %Y-%m-%d %H:%M %z"),
    )
    return Prompt(f"{OWN_CALL}\n{instructions}", f"{OWN_CALL}\n{redact(material)}", external)


class Reply(Record):
    """A model's JSON object. Its claims all count as sound, unless the check says otherwise."""

    def __init__(self, content: Record, claims: int) -> None:
        super().__init__(content)
        self.kept = self.claims = claims

    def held(self, kept: int, *, of: int) -> None:
        """Tell routing how many of the claims passed the checks."""
        self.kept, self.claims = kept, of


def parse_reply(text: str, finish_reason: str, key: str) -> Reply:
    """The last object in the reply that has a list of objects under `key`."""
    if finish_reason == "length":
        raise UnusableReply("the reply was cut off")
    if finish_reason == "content_filter":
        raise UnusableReply("the model refused")
    text = text.rpartition("</think>")[2]
    if not text.strip():
        raise UnusableReply("the reply was empty")
    reply = _last_object(text, key)
    if reply is None:
        raise UnusableReply(f'the reply holds no complete JSON object with a list "{key}"')
    items = reply[key]
    if not all(isinstance(item, dict) for item in items):
        raise UnusableReply(f'the entries of "{key}" are not objects')
    distinct = {json.dumps(item, sort_keys=True) for item in items}
    if len(items) > 4 and len(distinct) < len(items) / 2:
        raise UnusableReply("the reply repeats itself")
    return Reply(redact_json(reply), len(items))


def _last_object(text: str, key: str) -> Record | None:
    decoder = json.JSONDecoder(strict=False)
    found, end = None, 0
    for match in list(re.finditer(r'\{\s*"', text))[:_MAX_STARTS]:
        if match.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            # An example earlier in the reply must not stand in for an answer that broke off.
            if text.startswith(f'{key}"', match.end()):
                found = None
            continue
        if isinstance(value.get(key), list):
            found = value
    return found

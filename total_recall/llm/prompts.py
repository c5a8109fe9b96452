"""A prompt is our instructions, from a file, and their material. A completion answers it."""

from importlib import resources
from string import Template
from typing import NamedTuple

from total_recall.core.text.display import OWN_CALL, count_tokens
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace


class Prompt(NamedTuple):
    instructions: str
    material: str
    # Whether the material may hold text that neither the user nor their agent wrote.
    external: bool = True

    def tokens(self) -> int:
        return count_tokens(self.instructions) + count_tokens(self.material)


class Completion(NamedTuple):
    text: str
    finish_reason: str
    input_tokens: int
    output_tokens: int
    billed_usd: float | None


def make_prompt(
    workspace: Workspace, name: str, material: str = "", *, external: bool = True
) -> Prompt:
    """Use config/prompts/<name>.md, which may name $user, $assistant, $household and $now."""
    template = (
        resources.files("total_recall.config").joinpath(f"prompts/{name}.md").read_text("utf-8")
    )
    profile = workspace.settings.profile
    instructions = Template(template).safe_substitute(
        user=profile.primary_user_name,
        assistant=profile.assistant_name,
        household=profile.household_context,
        now=workspace.now().astimezone(workspace.zone).strftime("%A %Y-%m-%d %H:%M %z"),
    )
    return Prompt(f"{OWN_CALL}\n{instructions}", f"{OWN_CALL}\n{redact(material)}", external)

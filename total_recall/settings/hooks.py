"""Settings for what happens inside an agent's turn."""

from total_recall.settings.schema import Section, setting


class RecallingHosts(Section):
    """Whom hooks tell anything. What is said to the others is still captured."""

    openclaw: bool = setting(True, "")
    claude_code: bool = setting(True, "")
    codex: bool = setting(True, "")
    gemini: bool = setting(True, "")
    cursor: bool = setting(True, "")


class Hooks(Section):
    """What a connected agent is told, always within context.budget_tokens."""

    memories_per_prompt: int = setting(3, "The most that one prompt recalls", within=(0, 20))
    lessons: bool = setting(True, "Learn from commands that failed, and offer the fix")
    recall: RecallingHosts

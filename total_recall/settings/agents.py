"""Settings for agent programs that serve as models."""

from total_recall.settings.schema import Command, Section, setting


class AgentSettings(Section):
    shorthand = "command"

    command: Command = setting([], "It gets the prompt on stdin. {model} stands for the model")
    answer: str = setting("", "Where its JSON holds the answer, as in a.b. Empty: all it prints")
    no_tools: bool = setting(False, "Your word that it has none. Only then it gets outside text")
    variables: list[str] = setting([], "Those of .env or the environment that it may have")

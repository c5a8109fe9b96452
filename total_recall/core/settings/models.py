"""Settings for language models."""

from total_recall.core.settings.schema import Command, Secret, Section, setting


class ModelChoice(Section):
    shorthand = "name"

    name: str = setting("", "As litellm names it, or as the server at base_url does")
    base_url: str = setting("", "An OpenAI-compatible server for this model alone")
    api_key: Secret = setting("", "The key for this model alone")
    context_tokens: int = setting(0, "Overrides models.context_tokens")
    input_usd_per_million: float = setting(0, "Its price, where litellm does not know it")
    output_usd_per_million: float = setting(0, "Its price, where litellm does not know it")


class AgentSettings(Section):
    shorthand = "command"

    command: Command = setting([], "It gets the prompt on stdin. {model} stands for the model")
    answer: str = setting("", "Where its JSON holds the answer, as in a.b. Empty: all it prints")
    no_tools: bool = setting(False, "Your word that it has none. Only then it gets outside text")
    env: list[str] = setting([], "The variables of .env or the environment that it may have")


class Budget(Section):
    """Caps for all model calls together, per local day and week. Work that does not fit waits."""

    daily_usd: float = setting(1.0, "0 allows only free and local models")
    daily_tokens: int = setting(1_000_000, "Also holds for models whose price is not known")
    weekly_usd: float | None = setting(None, "For any seven days in a row. null: no such cap")
    weekly_tokens: int | None = setting(None, "The same, in tokens")


class Models(Section):
    """With no model named, the built-in engine does the work and nothing leaves this machine.

    A role takes a litellm name such as anthropic/claude-haiku-4-5 or ollama_chat/qwen3, an agent
    that you are logged in to such as agent/claude, a list of them to try in order, or `builtin`.
    """

    default: list[ModelChoice] = setting([], "For every role that names none")
    observer: list[ModelChoice] = setting([], "Writes notes")
    reflector: list[ModelChoice] = setting([], "Consolidates notes")
    rumination: list[ModelChoice] = setting([], "Turns events into insights")
    classification: list[ModelChoice] = setting([], "Chooses look-ups and actions")
    enrichment: list[ModelChoice] = setting([], "Revises insights after look-ups")
    dream: list[ModelChoice] = setting([], "Sums up topics at night")
    ask: list[ModelChoice] = setting([], "Answers `ask`")
    research: list[ModelChoice] = setting([], "Sums up the pages that `research` fetched")
    decide: list[ModelChoice] = setting([], "Argues and weighs options for `decide`")
    base_url: str = setting(
        "", "An OpenAI-compatible server for all roles", variable="LLM_BASE_URL"
    )
    api_key: Secret = setting(
        "", "Its key, or that of the one provider named", variable="LLM_API_KEY"
    )
    context_tokens: int = setting(0, "The context window. 0: what litellm knows, else 8192")
    timeout_seconds: float = setting(120, "For one call", within=(0.1, 3600))
    agents: dict[str, AgentSettings] = setting({}, "Programs that a role can name as agent/NAME")
    learned_routing: bool = setting(False, "Ask first whichever listed model has done best lately")
    budget: Budget

    retired = ("ambient_actions",)


class Api(Section):
    """Sent with model calls."""

    http_referer: str = setting(
        "", "OpenRouter shows it beside your usage", variable="HTTP_REFERER"
    )

"""The top level of aie.yaml, with the settings for agents, memory, models and sharing."""

from typing import Literal

from total_recall.core.settings.ambient import (
    AmbientActions,
    Connectors,
    Notifications,
    Research,
    Thresholds,
)
from total_recall.core.settings.schema import (
    Command,
    ModelChoice,
    Package,
    Secret,
    Section,
    setting,
)


class Hosts(Section):
    """The agents whose transcripts are read, if they are installed."""

    openclaw: bool = setting(True, "In ~/.openclaw, or $OPENCLAW_STATE_DIR and $SESSIONS_DIR")
    claude_code: bool = setting(True, "In ~/.claude, or $CLAUDE_CONFIG_DIR")
    codex: bool = setting(True, "In ~/.codex, or $CODEX_HOME")
    gemini: bool = setting(True, "In ~/.gemini, or $GEMINI_CLI_HOME/.gemini")
    cursor: bool = setting(True, "In ~/.cursor and the editor's database")
    vscode: bool = setting(True, "Copilot's chats, in VS Code's user folder")
    copilot: bool = setting(True, "Copilot CLI and VS Code's newer chats, in ~/.copilot")
    opencode: bool = setting(True, "In ~/.local/share/opencode")
    pi: bool = setting(True, "In ~/.pi/agent, or $PI_CODING_AGENT_DIR")
    qwen: bool = setting(True, "In ~/.qwen, or $QWEN_HOME")
    antigravity: bool = setting(True, "In ~/.gemini/antigravity, antigravity-cli and -ide")
    windows_home: str = setting("", "Under WSL, such as /mnt/c/Users/ana; `setup` fills it in")
    aider_folders: list[str] = setting([], "Projects in which you run Aider, or folders of them")
    chat_folders: list[str] = setting([], "Folders in which any other agent writes chat JSONL")
    packages: dict[str, Package] = setting({}, "From Python packages, as name: {options, secrets}")


class Privacy(Section):
    """What is never stored. Text between <private> and </private> is left out too."""

    exclude_projects: list[str] = setting([], "Folders, with all below them; * matches anything")


class Compile(Section):
    """Which instruction files receive your rules."""

    enabled: bool = setting(True, "False: compile writes nothing, by hand or on a schedule")
    agents: list[str] = setting([], "Those with a global file, such as claude-code or codex")
    projects: list[str] = setting([], "Folders whose instruction files get their project's rules")
    skill_folders: list[str] = setting([], "Each SKILL.md in these gets the nodes that bear on it")


class RecallingHosts(Section):
    """Whom hooks tell anything. What is said to the others is still captured."""

    openclaw: bool = setting(True, "")
    claude_code: bool = setting(True, "")
    codex: bool = setting(True, "")
    gemini: bool = setting(True, "")
    cursor: bool = setting(True, "")
    copilot: bool = setting(True, "")
    vscode: bool = setting(True, "")
    opencode: bool = setting(True, "")
    pi: bool = setting(True, "")
    qwen: bool = setting(True, "")
    antigravity: bool = setting(True, "")


class Hooks(Section):
    """What a connected agent is told, always within context.budget_tokens."""

    memories_per_prompt: int = setting(3, "The most that one prompt recalls", within=(0, 20))
    lessons: bool = setting(True, "Learn from commands that failed, and offer the fix")
    recall: RecallingHosts


class Mcp(Section):
    """The tools that agents are offered. Each one costs tokens in every request."""

    advanced_tools: bool = setting(
        False, "Adds codegraph_*, wiki_*, knowledge_* and skill_*", variable="TDAI_ENABLE_ADVANCED"
    )


class Observer(Section):
    """Turns messages into notes."""

    history_days: int = setting(
        30, "Older notes go straight to memory/archive, unless they still hold", within=(0, 36500)
    )
    batch_tokens: int = setting(6000, "The most conversation in one model call", within=(200, 1e6))
    message_tokens: int = setting(
        1500, "A model sees the two ends of a longer message", within=(50, 1e6)
    )


class Reflector(Section):
    """Keeps observations.md small."""

    word_threshold: int = setting(
        8000, "Consolidate from this many words", variable="REFLECTOR_WORD_THRESHOLD"
    )


class Dream(Section):
    """The nightly pass over working memory."""

    token_target: int = setting(
        8000, "Visible text for each project", variable="DREAM_TOKEN_TARGET"
    )


class EmbeddingProvider(Section):
    """A model to use in place of embedding_model, through litellm. All memory is sent to it."""

    shorthand = "name"

    name: str = setting("", "Such as ollama/nomic-embed-text")
    base_url: str = setting("", "An OpenAI-compatible server")
    api_key: Secret = setting("", "Its key")
    input_usd_per_million: float = setting(0, "Its price, where litellm does not know it")


class Recall(Section):
    """How memory is searched. A model is a name on Hugging Face, or a folder."""

    mode: Literal["keyword", "hybrid", "deep"] = setting(
        "hybrid", "With keyword, nothing is downloaded or embedded"
    )
    embedding_model: str = setting("Xenova/all-MiniLM-L6-v2", "For hybrid recall, in ONNX format")
    reranker_model: str = setting("cross-encoder/ms-marco-MiniLM-L6-v2", "For deep recall")
    embedding_provider: EmbeddingProvider


class Context(Section):
    """What a new session is told."""

    budget_tokens: int = setting(2000, "A token counts as four bytes", within=(50, 1e6))


class Watch(Section):
    """How `watch` paces the observer when it has a model."""

    line_threshold: int = setting(
        40, "Wait for no pause after this many new lines", variable="OBSERVER_LINE_THRESHOLD"
    )
    cooldown_seconds: float = setting(
        300, "The least time between two runs", variable="OBSERVER_COOLDOWN_SECS"
    )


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
    context_tokens: int = setting(0, "The window. 0: what the server or litellm says, else 8192")
    reply_tokens: int = setting(0, "The longest reply, with its thinking. 0: as the model needs")
    reasoning_effort: str = setting("", "Such as none, low or high. Empty: little or none")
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


class Sharing(Section):
    """Nothing is sent anywhere until you run `sync --remote` or `sync --project`."""

    pick_up: bool = setting(True, "Read a synced repository's team file when an agent works there")
    timeout_seconds: float = setting(120, "The most that one call of git may take")


class Serve(Section):
    """`serve` listens on 127.0.0.1 only. Nothing else needs it."""

    port: int = setting(3000, "0 takes any free port", within=(0, 65535))
    allowed_hosts: list[str] = setting(
        [], "Names that a tunnel or reverse proxy gives it, such as memory.example.com"
    )


class Profile(Section):
    """Who is who, and where."""

    retired = ("family_labels", "location_label")

    primary_user_name: str = setting("the user", "Your name in notes and prompts")
    assistant_name: str = setting("Max", "Your agent's name in the buffer and prompts")
    household_context: str = setting("their household", "Who else matters, for rumination")
    timezone: str = setting("", "Such as Europe/Berlin. Empty: this machine's zone")


class Paths(Section):
    """Relative paths start at the workspace. `~`, `$VARIABLE` and `{memory_dir}` are expanded."""

    retired = ("perplexity_search_script",)

    workspace: str = setting(".", "Where relative paths start", variable="AIE_WORKSPACE")
    memory_dir: str = setting("./memory", "Changing it does not move the paths below")
    observations_file: str = setting("./memory/observations.md", "Working memory")
    vault: str = setting("./memory/vault", "Lasting knowledge; may be a vault that exists")
    preconscious_buffer: str = setting("./memory/preconscious-buffer.md", "What matters now")
    events_bus: str = setting("./memory/events/bus.jsonl", "Sensor events")
    sensor_state_dir: str = setting("./memory/sensor-state", "What each connector has seen")
    rumination_dir: str = setting("./memory/rumination", "Insights, reminders and drafts")
    followups_file: str = setting(
        "./memory/rumination/follow-ups.jsonl", "Things to ask about later"
    )
    logs_dir: str = setting("./logs", "Logs and the ledger of model calls")
    health_data_dir: str = setting(
        "./health/data", "Daily health files", variable="HEALTH_DATA_DIR"
    )
    env_file: str = setting("./.env", "Secrets and variables")
    openclaw_config: str = setting("~/.openclaw/openclaw.json", "Holds OpenClaw's gateway token")


class Settings(Section):
    """Total Recall's settings, with every default. Delete whatever you do not change.

    Any value may use ${VARIABLE}, from .env or the environment. Any secret may be given as
    <key>_command, a program that prints it: `bot_token_command: pass show telegram`.
    """

    retired = ("workspace",)

    profile: Profile
    hosts: Hosts
    privacy: Privacy
    models: Models
    observer: Observer
    watch: Watch
    reflector: Reflector
    dream: Dream
    compile: Compile
    context: Context
    hooks: Hooks
    mcp: Mcp
    recall: Recall
    research: Research
    sharing: Sharing
    serve: Serve
    connectors: Connectors
    notifications: Notifications
    thresholds: Thresholds
    ambient_actions: AmbientActions
    api: Api
    paths: Paths

"""The top level of aie.yaml, and the sections that every stage shares."""

from total_recall.core.settings.ambient import AmbientActions, Notifications, Thresholds
from total_recall.core.settings.connectors import Connectors
from total_recall.core.settings.hosts import Compile, Hooks, Hosts, Mcp, Privacy
from total_recall.core.settings.memory import Context, Dream, Observer, Recall, Reflector, Watch
from total_recall.core.settings.models import Api, Models
from total_recall.core.settings.research import Research
from total_recall.core.settings.schema import Section, setting
from total_recall.core.settings.sharing import Serve, Sharing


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

# Total Recall's settings, with every default. Delete whatever you do not change.
#
# Any value may use ${VARIABLE}, from .env or the environment. Any secret may be given as
# <key>_command, a program that prints it: `bot_token_command: pass show telegram`.

# Who is who, and where.
profile:
  primary_user_name: "the user"  # Your name in notes and prompts
  assistant_name: "Max"  # Your agent's name in the buffer and prompts
  household_context: "their household"  # Who else matters, for rumination
  timezone: ""  # Such as Europe/Berlin. Empty: this machine's zone

# The agents whose transcripts are read, if they are installed.
hosts:
  openclaw: true  # In ~/.openclaw, or $OPENCLAW_STATE_DIR and $SESSIONS_DIR
  claude_code: true  # In ~/.claude, or $CLAUDE_CONFIG_DIR
  codex: true  # In ~/.codex, or $CODEX_HOME
  gemini: true  # In ~/.gemini, or $GEMINI_CLI_HOME/.gemini
  cursor: true  # In ~/.cursor and the editor's database
  vscode: true  # Copilot's chats, in VS Code's user folder
  copilot: true  # Copilot CLI and VS Code's newer chats, in ~/.copilot
  opencode: true  # In ~/.local/share/opencode
  pi: true  # In ~/.pi/agent, or $PI_CODING_AGENT_DIR
  qwen: true  # In ~/.qwen, or $QWEN_HOME
  antigravity: true  # In ~/.gemini/antigravity, antigravity-cli and -ide
  windows_home: ""  # Under WSL, such as /mnt/c/Users/ana; `setup` fills it in
  aider_folders: []  # Projects in which you run Aider, or folders of them
  chat_folders: []  # Folders in which any other agent writes chat JSONL
  packages: {}  # From Python packages, as name: {options, secrets}

# What is never stored. Text between <private> and </private> is left out too.
privacy:
  exclude_projects: []  # Folders, with all below them; * matches anything

# With no model named, the built-in engine does the work and nothing leaves this machine.
#
# A role takes a litellm name such as anthropic/claude-haiku-4-5 or ollama_chat/qwen3, an agent
# that you are logged in to such as agent/claude, a list of them to try in order, or `builtin`.
models:
  default: []  # For every role that names none
  observer: []  # Writes notes
  reflector: []  # Consolidates notes
  rumination: []  # Turns events into insights
  classification: []  # Chooses look-ups and actions
  enrichment: []  # Revises insights after look-ups
  dream: []  # Sums up topics at night
  ask: []  # Answers `ask`
  research: []  # Sums up the pages that `research` fetched
  decide: []  # Argues and weighs options for `decide`
  base_url: ""  # An OpenAI-compatible server for all roles (or LLM_BASE_URL)
  api_key: ""  # Its key, or that of the one provider named (or LLM_API_KEY)
  context_tokens: 0  # The window. 0: what the server or litellm says, else 8192
  reply_tokens: 0  # The longest reply, with its thinking. 0: as the model needs
  reasoning_effort: ""  # Such as none, low or high. Empty: little or none
  timeout_seconds: 120  # For one call
  agents: {}  # Programs that a role can name as agent/NAME
  learned_routing: false  # Ask first whichever listed model has done best lately
  # Caps for all model calls together, per local day and week. Work that does not fit waits.
  budget:
    daily_usd: 1.0  # 0 allows only free and local models
    daily_tokens: 1000000  # Also holds for models whose price is not known
    weekly_usd: null  # For any seven days in a row. null: no such cap
    weekly_tokens: null  # The same, in tokens

# Turns messages into notes.
observer:
  history_days: 30  # Older notes go straight to memory/archive, unless they still hold
  batch_tokens: 6000  # The most conversation in one model call
  message_tokens: 1500  # A model sees the two ends of a longer message

# How `watch` paces the observer when it has a model.
watch:
  line_threshold: 40  # Wait for no pause after this many new lines (or OBSERVER_LINE_THRESHOLD)
  cooldown_seconds: 300  # The least time between two runs (or OBSERVER_COOLDOWN_SECS)

# Keeps observations.md small.
reflector:
  word_threshold: 8000  # Consolidate from this many words (or REFLECTOR_WORD_THRESHOLD)

# The nightly pass over working memory.
dream:
  token_target: 8000  # Visible text for each project (or DREAM_TOKEN_TARGET)

# Which instruction files receive your rules.
compile:
  enabled: true  # False: compile writes nothing, by hand or on a schedule
  agents: []  # Those with a global file, such as claude-code or codex
  projects: []  # Folders whose instruction files get their project's rules
  skill_folders: []  # Each SKILL.md in these gets the nodes that bear on it

# What a new session is told.
context:
  budget_tokens: 2000  # A token counts as four bytes

# What a connected agent is told, always within context.budget_tokens.
hooks:
  memories_per_prompt: 3  # The most that one prompt recalls
  lessons: true  # Learn from commands that failed, and offer the fix
  # Whom hooks tell anything. What is said to the others is still captured.
  recall:
    openclaw: true
    claude_code: true
    codex: true
    gemini: true
    cursor: true
    copilot: true
    vscode: true
    opencode: true
    pi: true
    qwen: true
    antigravity: true

# The tools that agents are offered. Each one costs tokens in every request.
mcp:
  advanced_tools: false  # Adds codegraph_*, wiki_*, knowledge_* and skill_* (or TDAI_ENABLE_ADVANCED)

# How memory is searched. A model is a name on Hugging Face, or a folder.
recall:
  mode: "hybrid"  # With keyword, nothing is downloaded or embedded
  embedding_model: "Xenova/all-MiniLM-L6-v2"  # For hybrid recall, in ONNX format
  reranker_model: "cross-encoder/ms-marco-MiniLM-L6-v2"  # For deep recall
  # A model to use in place of embedding_model, through litellm. All memory is sent to it.
  embedding_provider:
    name: ""  # Such as ollama/nomic-embed-text
    base_url: ""  # An OpenAI-compatible server
    api_key: ""  # Its key
    input_usd_per_million: 0  # Its price, where litellm does not know it

# Looks up the topics that you add with `research add`. They are sent to these services.
research:
  enabled: false  # Afterwards, run `total-recall schedule install` again
  contact: ""  # A mail or web address for the User-Agent, as Wikipedia asks
  topics_per_run: 3  # It runs once an hour
  max_depth: 1  # How many steps gaps may lead from your topic
  allow_hosts: []  # Private hosts whose pages may be read: name or name:port
  wikipedia:
    enabled: true  # Search it
    url: "https://en.wikipedia.org/w/api.php"  # Or that of another language
  arxiv:
    enabled: true  # Search its abstracts
    url: "https://export.arxiv.org/api/query"  # Its API
  duckduckgo:
    enabled: true  # Ask for an instant answer, which is no web search
    url: "https://api.duckduckgo.com/"  # Its API
  brave:
    api_key: ""  # With a key, the web is searched through Brave
    url: "https://api.search.brave.com/res/v1/web/search"  # Its API
    monthly_requests: 500  # Brave bills what exceeds your credit
  searxng:
    url: ""  # An instance that answers in JSON, such as http://localhost:8888

# Nothing is sent anywhere until you run `sync --remote` or `sync --project`.
sharing:
  pick_up: true  # Read a synced repository's team file when an agent works there
  timeout_seconds: 120  # The most that one call of git may take

# `serve` listens on 127.0.0.1 only. Nothing else needs it.
serve:
  port: 3000  # 0 takes any free port
  allowed_hosts: []  # Names that a tunnel or reverse proxy gives it, such as memory.example.com

# The sensors that `sensor-sweep` polls.
connectors:
  timeout_seconds: 120  # For each connector
  commands: {}  # name: a program that prints events as JSONL
  packages: {}  # From Python packages, as name: {options, secrets}
  mail: {}  # Any IMAP account, as name: {host, account, password}
  caldav: {}  # Any CalDAV account, as name: {url, account, password}
  high_importance_senders: []  # Whole addresses, or domains
  # Notices that a file changed. It never reads the file.
  filewatch:
    enabled: true
    watch_files: ["{memory_dir}/observations.md", "{memory_dir}/{today}.md", "{memory_dir}/favorites.md"]
  # New, changed, cancelled and upcoming appointments.
  calendar:
    enabled: false
    url: ""  # An ICS address (https or webcal) or file
    urls: {}  # More calendars, as name: address
    lookahead_days: 2
    max_events: 50  # Announced per sweep; the rest wait
    account: ""  # Your address, to see what you declined (or CALENDAR_ACCOUNT)
    provider: "auto"  # ics or gog. auto: ics with a url
    calendar_id: "primary"  # For gog
    keyring_password: ""  # For gog (or CALENDAR_KEYRING_PASSWORD)
  # Gmail over IMAP with an app password, or without one through the gog program.
  gmail:
    enabled: false
    account: ""  # Your address (or GMAIL_ACCOUNT)
    password: ""
    token: ""  # For OAuth in place of a password. Use token_command, as it expires
    host: "imap.gmail.com"
    port: 993
    starttls: false  # For a port that begins without TLS, such as 143
    ca_file: ""  # Trust this certificate authority instead of the system's
    folder: "INBOX"
    sent_folder: ""  # Shows whom you write to. Empty: the server says which it is
    query: ""  # `unread` leaves out what you have read. With gog: any Gmail search
    max_messages: 20  # How many the first sweep looks at
    unread_query: ""  # Used when query is empty
    keyring_password: ""  # For gog (or GMAIL_KEYRING_PASSWORD)
  # IONOS over IMAP with a password, or without one through the himalaya program.
  ionos:
    enabled: false
    account: "ionos"  # Your address, or himalaya's name for the account (or IONOS_ACCOUNT)
    password: ""
    token: ""  # For OAuth in place of a password. Use token_command, as it expires
    host: "imap.ionos.com"  # Differs by country, as in imap.ionos.de
    port: 993
    starttls: false  # For a port that begins without TLS, such as 143
    ca_file: ""  # Trust this certificate authority instead of the system's
    folder: "INBOX"
    sent_folder: ""  # Shows whom you write to. Empty: the server says which it is
    query: ""  # `unread` leaves out what you have read
    max_messages: 20  # How many the first sweep looks at
  # How a model rates mail. With none, the built-in classifier does it.
  scoring:
    model: []  # Empty: models.default. `builtin` keeps mail from it
    batch_size: 12  # Mails per call
  # Tasks that are due today or overdue.
  todoist:
    enabled: false
    token: ""  # The API token (or TODOIST_API_TOKEN)
    base_url: "https://api.todoist.com/api/v1"
  # Review requests, mentions, and failed runs of your own work.
  github:
    enabled: false
    token: ""  # A classic token with the scope `notifications`. Empty: gh's login
    base_url: "https://api.github.com"  # Or https://HOST/api/v3
  # Reads the daily files in paths.health_data_dir. Fitbit's own API is shut down.
  fitbit:
    enabled: false
    sleep_target_hours: 7.5
    watch_off_minutes: 180  # Less sleep than this: the watch was not worn
    watch_uncertain_minutes: 300  # Less than this: it may have been taken off
    short_sleep_minutes: 360
    great_sleep_minutes: 480
    resting_hr_threshold: 65
    weight_target_lbs: 157
    steps_milestone: 10000
  # New items in RSS and Atom feeds.
  feeds:
    enabled: false
    urls: {}  # name: address
    keywords: []  # An item that mentions one of these matters more

# Where alerts go.
notifications:
  packages: {}  # From Python packages, as name: {options, secrets}
  rules: []  # Each as {sender, subject, source or type; alert: always, never or emergency}
  # Alerts wait until these hours are over. An emergency does not.
  quiet_hours:
    enabled: true
    timezone: ""  # Empty: profile.timezone
    start_hour: 22
    end_hour: 7
  # Sends what `total-recall brief` prints, each day.
  brief:
    enabled: false
    hour: 7
  # A notification on this machine's screen.
  desktop:
    enabled: false
  telegram:
    enabled: false
    bot_token: ""  # From @BotFather
    chat_id: ""
    api_url: "https://api.telegram.org"  # Or your own Bot API server
  discord:
    enabled: false
    webhook_url: ""
  webhook:
    enabled: false
    url: ""  # Receives a JSON POST
    headers: {}
  # ntfy, Slack, e-mail and many more. Needs the extra `apprise`.
  apprise:
    enabled: false
    urls: ""  # Apprise addresses, separated by spaces

# The pace of the ambient stages.
thresholds:
  rumination_cooldown_seconds: 1800  # The least time between two ruminations
  rumination_staleness_seconds: 14400  # With a model, think after this long without events
  sensor_prune_hours: 48  # How long handled events stay on the bus
  # What is worth an alert.
  emergency:
    importance: 0.85  # The least importance
    expires_within_seconds: 14400  # How soon it must expire, unless marked urgent
    max_alerts_per_day: 2  # More come in bundles
    max_emergencies_per_hour: 4  # More come in bundles, also at night

# What may be done about an insight, and what may be looked up for it.
ambient_actions:
  enabled: true  # Does not stop look-ups
  learned_facts_max: 100  # The oldest go first (or AIE_LEARNED_FACTS_MAX)
  learned_facts_ttl_days: 30  # (or AIE_LEARNED_FACTS_TTL_DAYS)
  max_actions: 5  # Look-ups per rumination. 0: none (or MAX_ACTIONS)
  action_budget_seconds: 60  # For all of them (or ACTION_BUDGET_SECONDS)
  weather_url: "https://wttr.in"  # (or WEATHER_URL)
  # Where places_lookup searches. It needs this switch as well as its own.
  places:
    enabled: false  # (or PLACES_ENABLED)
    default_lat: 0  # (or PLACES_LAT)
    default_lng: 0  # (or PLACES_LNG)
    default_limit: 3  # (or PLACES_LIMIT)
  # Look-ups. Those that are off at first send a model's words to a third party.
  tool_settings:
    calendar_lookup:
      enabled: true
    gmail_search:
      enabled: true
    gmail_read:
      enabled: true
    ionos_search:
      enabled: true
    mail_search:
      enabled: true
    todoist_query:
      enabled: true
    fitbit_data:
      enabled: true
    weather:
      enabled: false
    github_status:
      enabled: false
    openrouter_balance:
      enabled: false
      base_url: "https://openrouter.ai/api/v1"
    web_search:
      enabled: false
      script: ""  # Is given the query; prints results (or WEB_SEARCH_SCRIPT)
    places_lookup:
      enabled: false

# Sent with model calls.
api:
  http_referer: ""  # OpenRouter shows it beside your usage (or HTTP_REFERER)

# Relative paths start at the workspace. `~`, `$VARIABLE` and `{memory_dir}` are expanded.
paths:
  workspace: "."  # Where relative paths start (or AIE_WORKSPACE)
  memory_dir: "./memory"  # Changing it does not move the paths below
  observations_file: "./memory/observations.md"  # Working memory
  vault: "./memory/vault"  # Lasting knowledge; may be a vault that exists
  preconscious_buffer: "./memory/preconscious-buffer.md"  # What matters now
  events_bus: "./memory/events/bus.jsonl"  # Sensor events
  sensor_state_dir: "./memory/sensor-state"  # What each connector has seen
  rumination_dir: "./memory/rumination"  # Insights, reminders and drafts
  followups_file: "./memory/rumination/follow-ups.jsonl"  # Things to ask about later
  logs_dir: "./logs"  # Logs and the ledger of model calls
  health_data_dir: "./health/data"  # Daily health files (or HEALTH_DATA_DIR)
  env_file: "./.env"  # Secrets and variables
  openclaw_config: "~/.openclaw/openclaw.json"  # Holds OpenClaw's gateway token

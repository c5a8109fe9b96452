"""Settings for connectors, insights, alerts and research."""

from typing import Literal

from total_recall.core.settings.schema import (
    Command,
    ModelChoice,
    Package,
    Secret,
    Section,
    enabled_packages,
    setting,
)

CHANNELS = ("desktop", "telegram", "discord", "webhook", "apprise")


class QuietHours(Section):
    """Alerts wait until these hours are over. An emergency does not."""

    enabled: bool = setting(True, "")
    timezone: str = setting("", "Empty: profile.timezone")
    start_hour: int = setting(22, "", within=(0, 24))
    end_hour: int = setting(7, "", within=(0, 24))


class Telegram(Section):
    enabled: bool = setting(False, "")
    bot_token: Secret = setting("", "From @BotFather")
    chat_id: str = setting("", "")
    api_url: str = setting("https://api.telegram.org", "Or your own Bot API server")


class Discord(Section):
    enabled: bool = setting(False, "")
    webhook_url: Secret = setting("", "")


class Webhook(Section):
    enabled: bool = setting(False, "")
    url: Secret = setting("", "Receives a JSON POST")
    headers: dict[str, Secret] = setting({}, "")


class Apprise(Section):
    """ntfy, Slack, e-mail and many more. Needs the extra `apprise`."""

    enabled: bool = setting(False, "")
    urls: Secret = setting("", "Apprise addresses, separated by spaces")


class Desktop(Section):
    """A notification on this machine's screen."""

    enabled: bool = setting(False, "")


class Rule(Section):
    """All that it names must match."""

    sender: str = setting("", "A whole address, or a domain")
    subject: str = setting("", "Words that stand in the subject or title")
    source: str = setting("", "")
    type: str = setting("", "")
    alert: Literal["always", "never", "emergency"] = setting("", "")


class Brief(Section):
    """Sends what `total-recall brief` prints, each day."""

    enabled: bool = setting(False, "")
    hour: int = setting(7, "", within=(0, 23))


class Notifications(Section):
    """Where alerts go."""

    packages: dict[str, Package] = setting({}, "From Python packages, as name: {options, secrets}")
    rules: list[Rule] = setting(
        [], "Each as {sender, subject, source or type; alert: always, never or emergency}"
    )
    quiet_hours: QuietHours
    brief: Brief
    desktop: Desktop
    telegram: Telegram
    discord: Discord
    webhook: Webhook
    apprise: Apprise

    def channels(self) -> list[str]:
        """Those that are enabled."""
        return [
            *(name for name in CHANNELS if getattr(self, name).enabled),
            *(f"packages.{name}" for name in enabled_packages(self.packages)),
        ]


class Emergency(Section):
    """What is worth an alert."""

    importance: float = setting(0.85, "The least importance", within=(0, 1))
    expires_within_seconds: int = setting(14400, "How soon it must expire, unless marked urgent")
    max_alerts_per_day: int = setting(2, "More come in bundles")
    max_emergencies_per_hour: int = setting(4, "More come in bundles, also at night")


class Thresholds(Section):
    """The pace of the ambient stages."""

    rumination_cooldown_seconds: int = setting(1800, "The least time between two ruminations")
    rumination_staleness_seconds: int = setting(
        14400, "With a model, think after this long without events"
    )
    sensor_prune_hours: float = setting(48, "How long handled events stay on the bus")
    emergency: Emergency


class OwnTool(Section):
    # The connector's own login is used.
    retired = ("gog_account", "gog_keyring_password", "account")

    enabled: bool = setting(True, "")


class ThirdPartyTool(Section):
    enabled: bool = setting(False, "")


class OpenRouterBalance(ThirdPartyTool):
    base_url: str = setting("https://openrouter.ai/api/v1", "")


class WebSearch(ThirdPartyTool):
    script: str = setting("", "Is given the query; prints results", variable="WEB_SEARCH_SCRIPT")


class ToolSettings(Section):
    """Look-ups. Those that are off at first send a model's words to a third party."""

    calendar_lookup: OwnTool
    gmail_search: OwnTool
    gmail_read: OwnTool
    ionos_search: OwnTool
    mail_search: OwnTool
    todoist_query: OwnTool
    fitbit_data: OwnTool
    weather: ThirdPartyTool
    github_status: ThirdPartyTool
    openrouter_balance: OpenRouterBalance
    web_search: WebSearch
    places_lookup: ThirdPartyTool


class Places(Section):
    """Where places_lookup searches. It needs this switch as well as its own."""

    enabled: bool = setting(False, "", variable="PLACES_ENABLED")
    default_lat: float = setting(0, "", variable="PLACES_LAT", within=(-90, 90))
    default_lng: float = setting(0, "", variable="PLACES_LNG", within=(-180, 180))
    default_limit: int = setting(3, "", variable="PLACES_LIMIT", within=(1, 20))


class AmbientActions(Section):
    """What may be done about an insight, and what may be looked up for it."""

    enabled: bool = setting(True, "Does not stop look-ups")
    learned_facts_max: int = setting(100, "The oldest go first", variable="AIE_LEARNED_FACTS_MAX")
    learned_facts_ttl_days: float = setting(30, "", variable="AIE_LEARNED_FACTS_TTL_DAYS")
    max_actions: int = setting(5, "Look-ups per rumination. 0: none", variable="MAX_ACTIONS")
    action_budget_seconds: float = setting(60, "For all of them", variable="ACTION_BUDGET_SECONDS")
    weather_url: str = setting("https://wttr.in", "", variable="WEATHER_URL")
    places: Places
    tool_settings: ToolSettings


class Filewatch(Section):
    """Notices that a file changed. It never reads the file."""

    enabled: bool = setting(True, "")
    watch_files: list[str] = setting(
        ["{memory_dir}/observations.md", "{memory_dir}/{today}.md", "{memory_dir}/favorites.md"], ""
    )


class Calendar(Section):
    """New, changed, cancelled and upcoming appointments."""

    enabled: bool = setting(False, "")
    url: Secret = setting("", "An ICS address (https or webcal) or file")
    urls: dict[str, Secret] = setting({}, "More calendars, as name: address")
    lookahead_days: float = setting(2, "", within=(0, 3660))
    max_events: int = setting(50, "Announced per sweep; the rest wait", within=(1, 100_000))
    account: str = setting(
        "", "Your address, to see what you declined", variable="CALENDAR_ACCOUNT"
    )
    provider: Literal["auto", "ics", "gog"] = setting("auto", "ics or gog. auto: ics with a url")
    calendar_id: str = setting("primary", "For gog")
    keyring_password: Secret = setting("", "For gog", variable="CALENDAR_KEYRING_PASSWORD")


class CalDav(Section):
    enabled: bool = setting(True, "")
    url: str = setting("", "")
    account: str = setting("", "")
    password: Secret = setting("", "")
    calendars: list[str] = setting([], "Their names. Empty: all")


class Mailbox(Section):
    enabled: bool = setting(True, "")
    account: str = setting("", "The login, usually your address")
    password: Secret = setting("", "")
    token: Secret = setting(
        "", "For OAuth in place of a password. Use token_command, as it expires"
    )
    host: str = setting("", "")
    port: int = setting(993, "", within=(1, 65535))
    starttls: bool = setting(False, "For a port that begins without TLS, such as 143")
    ca_file: str = setting("", "Trust this certificate authority instead of the system's")
    folder: str = setting("INBOX", "")
    sent_folder: str = setting("", "Shows whom you write to. Empty: the server says which it is")
    query: str = setting("", "`unread` leaves out what you have read")
    max_messages: int = setting(20, "How many the first sweep looks at", within=(1, 500))


class Gmail(Mailbox):
    """Gmail over IMAP with an app password, or without one through the gog program."""

    enabled: bool = setting(False, "")
    account: str = setting("", "Your address", variable="GMAIL_ACCOUNT")
    host: str = setting("imap.gmail.com", "")
    query: str = setting("", "`unread` leaves out what you have read. With gog: any Gmail search")
    unread_query: str = setting("", "Used when query is empty")
    keyring_password: Secret = setting("", "For gog", variable="GMAIL_KEYRING_PASSWORD")

    retired = ("provider",)


class Ionos(Mailbox):
    """IONOS over IMAP with a password, or without one through the himalaya program."""

    enabled: bool = setting(False, "")
    account: str = setting(
        "ionos", "Your address, or himalaya's name for the account", variable="IONOS_ACCOUNT"
    )
    host: str = setting("imap.ionos.com", "Differs by country, as in imap.ionos.de")

    retired = ("unread_limit",)


class Scoring(Section):
    """How a model rates mail. With none, the built-in classifier does it."""

    retired = ("cache_threshold", "sender_cache_file")

    model: list[ModelChoice] = setting([], "Empty: models.default. `builtin` keeps mail from it")
    batch_size: int = setting(12, "Mails per call", within=(1, 200))


class Todoist(Section):
    """Tasks that are due today or overdue."""

    enabled: bool = setting(False, "")
    token: Secret = setting("", "The API token", variable="TODOIST_API_TOKEN")
    base_url: str = setting("https://api.todoist.com/api/v1", "")


class GitHub(Section):
    """Review requests, mentions, and failed runs of your own work."""

    enabled: bool = setting(False, "")
    token: Secret = setting("", "A classic token with the scope `notifications`. Empty: gh's login")
    base_url: str = setting("https://api.github.com", "Or https://HOST/api/v3")


class Fitbit(Section):
    """Reads the daily files in paths.health_data_dir. Fitbit's own API is shut down."""

    enabled: bool = setting(False, "")
    sleep_target_hours: float = setting(7.5, "")
    watch_off_minutes: int = setting(180, "Less sleep than this: the watch was not worn")
    watch_uncertain_minutes: int = setting(300, "Less than this: it may have been taken off")
    short_sleep_minutes: int = setting(360, "")
    great_sleep_minutes: int = setting(480, "")
    resting_hr_threshold: int = setting(65, "")
    weight_target_lbs: float = setting(157, "")
    steps_milestone: int = setting(10000, "")


class Feeds(Section):
    """New items in RSS and Atom feeds."""

    enabled: bool = setting(False, "")
    urls: dict[str, Secret] = setting({}, "name: address")
    keywords: list[str] = setting([], "An item that mentions one of these matters more")


class DropIn(Section):
    shorthand = "command"

    enabled: bool = setting(True, "")
    command: Command = setting("", "")
    timeout_seconds: float = setting(0, "0: connectors.timeout_seconds", within=(0, 86400))


class Connectors(Section):
    """The sensors that `sensor-sweep` polls."""

    retired = ("linkedin",)

    timeout_seconds: float = setting(120, "For each connector", within=(0.1, 86400))
    commands: dict[str, DropIn] = setting({}, "name: a program that prints events as JSONL")
    packages: dict[str, Package] = setting({}, "From Python packages, as name: {options, secrets}")
    mail: dict[str, Mailbox] = setting({}, "Any IMAP account, as name: {host, account, password}")
    caldav: dict[str, CalDav] = setting({}, "Any CalDAV account, as name: {url, account, password}")
    high_importance_senders: list[str] = setting([], "Whole addresses, or domains")
    filewatch: Filewatch
    calendar: Calendar
    gmail: Gmail
    ionos: Ionos
    scoring: Scoring
    todoist: Todoist
    github: GitHub
    fitbit: Fitbit
    feeds: Feeds


class Wikipedia(Section):
    enabled: bool = setting(True, "Search it")
    url: str = setting("https://en.wikipedia.org/w/api.php", "Or that of another language")


class Arxiv(Section):
    enabled: bool = setting(True, "Search its abstracts")
    url: str = setting("https://export.arxiv.org/api/query", "Its API")


class DuckDuckGo(Section):
    enabled: bool = setting(True, "Ask for an instant answer, which is no web search")
    url: str = setting("https://api.duckduckgo.com/", "Its API")


class Brave(Section):
    api_key: Secret = setting("", "With a key, the web is searched through Brave")
    url: str = setting("https://api.search.brave.com/res/v1/web/search", "Its API")
    monthly_requests: int = setting(500, "Brave bills what exceeds your credit")


class Searxng(Section):
    shorthand = "url"

    url: str = setting("", "An instance that answers in JSON, such as http://localhost:8888")


class Research(Section):
    """Looks up the topics that you add with `research add`. They are sent to these services."""

    enabled: bool = setting(False, "Afterwards, run `total-recall schedule install` again")
    contact: str = setting("", "A mail or web address for the User-Agent, as Wikipedia asks")
    topics_per_run: int = setting(3, "It runs once an hour", within=(1, 100))
    max_depth: int = setting(1, "How many steps gaps may lead from your topic", within=(0, 3))
    allow_hosts: list[str] = setting([], "Private hosts whose pages may be read: name or name:port")
    wikipedia: Wikipedia
    arxiv: Arxiv
    duckduckgo: DuckDuckGo
    brave: Brave
    searxng: Searxng

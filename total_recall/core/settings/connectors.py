"""Settings of the sensors."""

from typing import Literal

from total_recall.core.settings.models import ModelChoice
from total_recall.core.settings.packages import Package
from total_recall.core.settings.schema import Command, Secret, Section, setting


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


class Mailbox(Section):
    enabled: bool = setting(True, "")
    account: str = setting("", "The login, usually your address")
    password: Secret = setting("", "")
    host: str = setting("", "")
    port: int = setting(993, "", within=(1, 65535))
    starttls: bool = setting(False, "For a port that begins without TLS, such as 143")
    ca_file: str = setting("", "Trust this certificate authority instead of the system's")
    folder: str = setting("INBOX", "")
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
    """How a model rates mail. With none, rules do it."""

    model: list[ModelChoice] = setting([], "Empty: models.default. `builtin` keeps mail from it")
    batch_size: int = setting(12, "Mails per call", within=(1, 200))
    cache_threshold: int = setting(
        3, "Ratings after which a sender's mean may stand in", within=(1, 1_000_000)
    )
    sender_cache_file: str = setting("", "Empty: sender-cache.json in paths.sensor_state_dir")


class Todoist(Section):
    """Tasks that are due today or overdue."""

    enabled: bool = setting(False, "")
    token: Secret = setting("", "The API token", variable="TODOIST_API_TOKEN")
    base_url: str = setting("https://api.todoist.com/api/v1", "")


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
    high_importance_senders: list[str] = setting([], "Parts of a sender's name or address")
    filewatch: Filewatch
    calendar: Calendar
    gmail: Gmail
    ionos: Ionos
    scoring: Scoring
    todoist: Todoist
    fitbit: Fitbit
    feeds: Feeds

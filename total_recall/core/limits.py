"""Every limit that users meet. docs/reference/limits.md, written from these, says what lies past.

Hooks load this, so it imports nothing.
"""

# Files and pipes

# Of what is read whole. A pipe or a device may never end, and shows its size only by being read.
FILE_BYTES = 256 * 2**20
STREAM_BYTES = 64 * 2**20
LINE_BYTES = 32 * 2**20
SETTINGS_KILOBYTES = 1000
YAML_VALUES = 100_000
YAML_DEPTH = 100
DOTENV_KILOBYTES = 100
SECRET_COMMAND_SECONDS = 30
PROGRAM_OUTPUT_BYTES = 64 * 2**20
JSON_DEPTH = 30
LOG_BYTES = 2**20
OLDER_LOGS = 3

# Observing conversations

# Transcripts pack about ten to one. A small file must not be able to fill the disk.
COMPRESSION_RATIO = 1000
# Of the conversations in a chat service's zip. Deflate cannot reach the ratio above.
EXPORT_BYTES = 4 * 2**30
EXPORT_RATIO = 100
FORMAT_SAMPLE_LINES = 200
# A huge message is a paste. Its author's own words come before and after it.
MESSAGE_EDGE_CHARACTERS = 20_000
SENTENCES_OF_A_PERSON = 12
SENTENCES_OF_AN_AGENT = 3
ECHO_TURNS = 4_000
SENTENCE_CHARACTERS = 1_200
MODEL_NOTE_CHARACTERS = 600
LESSON_DAYS = 60
COMMAND_CHARACTERS = 500
ERROR_CHARACTERS = 200
# After this long, whatever made a command work is no longer what was done about its failure.
OPEN_FAILURE_SECONDS = 3 * 86_400
FOLLOWED_STEPS = 20
KEPT_FAILURES = 2000

# Remembering, consolidating and forgetting

NODE_CHARACTERS = 100_000
NODE_TAGS = 50
NODE_SOURCES = 500
TITLE_CHARACTERS = 300
TAG_CHARACTERS = 60
NODE_FILE_BYTES = 1_000_000
FRONT_MATTER_KILOBYTES = 64
EDITED_NOTE_CHARACTERS = 2000
# These bound the work for one node, which keeps a check of the whole vault near-linear.
COMPARED_CHARACTERS = 2000
COMPARED_NODES = 12
# High, since a note is marked as replaced only by one that is weighed together with it.
BACKFILL_THRESHOLDS = 50
UNDO_DEPTH = 10
KEPT_BACKUPS = 10
HINTS_PER_PROJECT = 12
DREAM_DAYS = 90
CANVAS_CARDS = 200
LINKS_PER_CARD = 10

# Recalling

QUERY_BYTES = 64 * 1024
QUERY_WORDS = 16
POSTINGS = 5_000
# A pasted log must not take an hour. The rest of it is still found by keyword.
EMBEDDED_PASSAGES = 100
EVIDENCE_RESULTS = 20
EXCERPT_CHARACTERS = 1500
TRAIL_DEPTH = 12
RELATED_SYMBOLS = 3
RELATED_PAGES = 2

# Telling agents

LINE_TOKENS = 120
NOTES_UNDER_A_HEADING = 12
FEW_NOTES = 5
HANDOFF_TOKENS = 400
RULES_TOKENS = 1000
NODES_PER_SKILL = 7
HOOK_INPUT_BYTES = 8 * 2**20
HOOK_INPUT_SECONDS = 0.5
# How long the helper may take before the agent goes on with what there is.
HELPER_WAIT_SECONDS = 0.7
# Every wait is much shorter. This is for a disk that hangs.
HOOK_SECONDS = 3
HOOK_TIMEOUT_SECONDS = 10
HELPER_TRIAL_SECONDS = 30
# Beyond 10,000 characters Claude Code and Codex cut the text, and OpenClaw beyond 20,000.
HOST_CONTEXT_TOKENS = {"claude-code": 2450, "codex": 2450, "openclaw": 4900}
# These bound the work, whatever the prompt and however large the index.
PROMPT_TOKENS = 300
OFFERED_LESSONS = 2
PREPARED_LESSONS = 100
# Hosts delete their transcripts after as long, so no older session is resumed.
SESSION_KEPT_SECONDS = 30 * 86_400
INTERRUPT_CHARACTERS = 1000
# Far more than fits, since private spans and secrets do not count.
INTERRUPT_INPUT_BYTES = 2**20

# MCP and REST

TOOL_REPLY_TOKENS = 4000
SKILL_BYTES = 2**18
# One call merges no more than it can list.
MERGED_GROUPS = 20
REQUEST_BODY_BYTES = 1_000_000
DASHBOARD_HITS = 100

# Connectors

CONNECTOR_CALL_SECONDS = 40
HTTP_BYTES = 20 * 2**20
CALENDAR_PAGES = 40
TODOIST_PAGES = 100
CONNECTOR_PAUSE_SECONDS = 86400
ATTENDEES = 50
CALENDAR_BEFORE_DAYS = 31
CALENDAR_AFTER_DAYS = 366
FIRST_MAIL_DAYS = 2
MAILS_PER_SWEEP = 100
SENT_MAILS = 2000
GITHUB_PAGES = 20
# How far back to look where there is no cursor to go by, and how much to remember for that.
LISTED_MAILS = 500
MAIL_CHARACTERS = 3000
SCORED_MAIL_CHARACTERS = 500
MAIL_SNIPPET_CHARACTERS = 300
FIRST_FEED_ENTRIES = 3
FEED_ENTRIES_PER_SWEEP = 50
SEEN_WITH_ID_DAYS = 90
SEEN_WITHOUT_ID_HOURS = 12

# Insights, actions and alerts

# Every run reads the agenda. What does not fit is handled event by event.
AGENDA_ITEMS = 200
# Selection reads a week of insights every few minutes, so a flood must not all become insights.
BUILT_IN_INSIGHTS = 1000
# The rules wait while a run holds the lock. The next run takes the rest.
RUMINATION_SECONDS = 180
INSIGHTS_PER_THREAD = 3
INSIGHT_CHARACTERS = 600
LOOKUP_CHARACTERS = 200
LOOKUP_DAYS = 62
BUFFER_PLACES = 5
HISTORY_DAYS = 7
BUFFER_ENTRY_CHARACTERS = 250
INSIGHTS_ACTED_ON = 12
ACTION_HOURS = 72
ACTIONS_PER_RUN = {"ask": 3, "learn": 5, "draft": 2, "notify": 2, "remind": 3}
NOTICES_PER_DAY = 2
ACTION_CHARACTERS = 500
SHOWN_INSIGHT_CHARACTERS = 4000
TYPED_TIME_CHARACTERS = 200
URGENT_HOURS = 48
# An urgent insight of this importance passes quiet hours and the daily cap.
EMERGENCY = 0.95
# Minutes to wait after each failed try. After the last, the channel is given up for this alert.
ALERT_RETRY_MINUTES = (0, 0, 5, 15, 30, 60, 120, 240, 480)
TELEGRAM_CHARACTERS = 4096
WEBHOOK_CHARACTERS = 4000
DISCORD_CHARACTERS = 2000
APPRISE_CHARACTERS = 2000

# Models

MODEL_REPLY_TOKENS = 4000
THINKING_REPLY_TOKENS = 32_000
STRIKES = 3
COOLDOWN_MINUTES = 30
RETRY_AFTER_DAYS = 1
DECISION_CHARACTERS = 50_000
DECISION_ANSWERS = 101
ANSWER_CHARACTERS = 200

# Research

TOPIC_CHARACTERS = 300
TOPIC_NOTES_CHARACTERS = 2000
GAPS_PER_TOPIC = 6
RESEARCH_LINKS = 5
LINKS_PER_HOST = 3
WEB_PAGE_BYTES = 2 * 2**20
REDIRECTS = 5
WEB_PAGE_CHARACTERS = 200_000
SEARCH_ANSWER_BYTES = 4 * 2**20
CLAIMS = 12
CLAIM_CHARACTERS = 400

# Sharing

NODE_ID_BYTES = 200
TEAM_FILE_MEGABYTES = 5
SYNC_ATTEMPTS = 5

# Code, wiki, plugins and your commands

SOURCE_FILE_BYTES = 2**20
MINIFIED_LINE_BYTES = 1000
# Of processor time. Recovering from thousands of errors in a row can take minutes.
PARSE_SECONDS = 10
# Matching takes time for each level that is open, and nobody writes code this deep by hand.
SYNTAX_DEPTH = 400
IMPACT_DEPTH = 20
WIKI_PAGE_BYTES = 2**20
PLUGIN_FILES = 500
PLUGIN_BYTES = 10 * 2**20
MANIFEST_KILOBYTES = 100
# A file is staged under a longer name, which must still fit the file system's 255 bytes.
PLUGIN_NAME_BYTES = 200
PLUGIN_PATH_BYTES = 400
SCRIPT_BYTES = 2**20
PINNED_BYTES = 32 * 2**20
COMMAND_DEPTH = 8
COMMAND_VERSIONS = 50
KEPT_REPORTS = 100
REPORT_CHARACTERS = 2**16

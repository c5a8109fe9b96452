"""The commands that come with Total Recall."""

# By the module of the command line that has them. A stage has a script of its own.
_GROUPS = {
    "scripts": "ambient-actions buffer-inject compile dream emergency-surface index observer "
    "preconscious-select reflector research rumination sensor-sweep sync",
    "setup": "connect demo disconnect doctor init run schedule status usage watch",
    "recall": "ask context recall why",
    "vault": "drop errors remember resolve review undo vault",
    "sharing": "export forget import projects",
    "ambient": "emit interrupt reminders",
    "servers": "hook mcp serve token",
    "codebase": "code wiki",
    "extensions": "command decide plugin",
}
BUILT_IN_COMMANDS = {name: group for group, names in _GROUPS.items() for name in names.split()}

"""The examples in `--help`. A command shows the lines that call it."""

import re

import click

_FIRST_STEPS = """
total-recall demo
total-recall setup
total-recall recall "which database did we choose?"
total-recall COMMAND --help
"""

_EXAMPLES = """
total-recall setup
total-recall setup --yes
total-recall setup --undo
total-recall tick --dry-run
total-recall init --workspace ~/memory
total-recall demo --serve
total-recall connect
total-recall connect claude-code --dry-run
total-recall connect codex --brain http://127.0.0.1:3000 --token -
total-recall disconnect codex
total-recall doctor --test-alert
total-recall status --json
total-recall usage --days 30
total-recall token create laptop --read-only
total-recall token revoke laptop

total-recall observer
total-recall observer ~/exports/chat.jsonl --dry-run
total-recall drop o-4fa7d21bed70
total-recall drop --restore o-4fa7d21bed70
total-recall projects list
total-recall projects join ~/old-shop ~/shop
total-recall projects split ~/shop
total-recall reflector --force --dry-run
total-recall dream --dry-run
total-recall undo --dry-run
total-recall review
total-recall review approve ID
total-recall remember "The staging port is 8080"
total-recall remember --rule --project . "Never edit generated files"
total-recall resolve --supersede the-staging-port-is-9090
total-recall vault list --category decisions
total-recall vault edit the-staging-port-is-8080
total-recall compile --project . --agent claude-code --connect
total-recall compile --check
total-recall forget --query "locker code"
total-recall forget --project ~/old-client --yes
total-recall export memory.jsonl
total-recall import memory.jsonl --dry-run
total-recall sync --remote git@example.com:me/memory.git
total-recall sync --project . --share prices-are-in-cents
total-recall research add "How does SQLite's WAL mode work?" --priority high
total-recall research list

total-recall recall "which database did we choose for billing?"
total-recall recall deploy --since "last week" --kind message --all-projects
total-recall ask "why did we leave Redis?"
total-recall recall --file src/cart.py
total-recall sessions list --since "last week"
total-recall sessions list --branch coupons --host codex
total-recall sessions show 5d1e70c2
total-recall why o-4fa7d21bed70 --turns 3
total-recall context --budget 500
total-recall errors
total-recall index
total-recall mcp --agent my-agent --project ~/shop
total-recall serve --port 3000

echo '{"title": "Backup failed", "importance": 0.9, "urgent": true}' | total-recall emit
total-recall sensor-sweep --only calendar --dry-run
total-recall rumination --dry-run
total-recall ambient-actions --dry-run
total-recall preconscious-select --dry-run
total-recall emergency-surface --dry-run
total-recall buffer-inject --dry-run
total-recall alerts
total-recall alerts snooze ID in 2h
total-recall alerts mute ID
total-recall brief
total-recall brief --send
total-recall reminders add "Call the bank" tomorrow 9:00
total-recall reminders snooze ID in 2h
make test || total-recall interrupt "The tests on main are failing"

total-recall schedule
total-recall schedule install
total-recall run --once
total-recall watch
echo '{"hook_event_name": "SessionStart"}' | total-recall hook claude-code

total-recall code index .
total-recall code callers Store.save
total-recall code impact save_order
total-recall wiki ingest docs
total-recall wiki search "rotating keys"
total-recall decide "Is this spam?" --fallback no --input mail.txt
total-recall decide "Which team?" --choice billing --choice web --fallback triage --input -
total-recall decide "How urgent is a full disk?" --scale 1..5 --fallback 3
total-recall plugin plan examples/plugins/unpushed
total-recall plugin apply examples/plugins/unpushed --hash SHA256
total-recall command create tidy tidy.sh
total-recall command run tidy --detach
"""


def examples_for(context: click.Context) -> list[str]:
    words = context.command_path.split()[len(context.find_root().command_path.split()) :]
    if (top := context.find_root().command.name or "") != "total-recall":  # a script, run directly
        words.insert(0, top)
    if not words:
        return _FIRST_STEPS.strip().splitlines()
    call = re.escape(" ".join(["total-recall", *words]))
    return re.findall(rf"(?m)^.*{call}(?: .*)?$", _EXAMPLES)

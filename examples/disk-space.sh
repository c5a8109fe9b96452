#!/bin/sh
# A connector: prints an event while the workspace's disk is at least LIMIT percent full.
set -eu
limit=${1:-90}
used=$(df -P . | awk 'NR == 2 { print $5 + 0 }')
[ "$used" -ge "$limit" ] || exit 0
# An id is announced once, so the date in it makes this a daily reminder.
cat <<END
{"id": "disk-$(date +%F)", "type": "disk_full", "importance": 0.8, "title": "The disk is $used% full"}
END

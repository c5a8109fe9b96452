"""What starts the stages: cron, the built-in runner, or a change to a transcript."""

"""Chooses what an agent is told: at session start, with each prompt and in instruction files."""

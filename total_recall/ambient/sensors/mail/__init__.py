"""Reads mail without marking it read, and rates how much it matters."""

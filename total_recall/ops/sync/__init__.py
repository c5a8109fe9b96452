"""Merges other machines' and teammates' records, and applies their erasures."""

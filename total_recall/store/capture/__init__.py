"""Turns transcripts into messages that may be stored."""

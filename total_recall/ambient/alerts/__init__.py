"""Decides what is worth interrupting the user for, and sees that it arrives once."""

"""Follows repositories, and moves a project's memory."""

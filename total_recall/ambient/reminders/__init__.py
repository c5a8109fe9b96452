"""Reminders and questions: what stays in the buffer until the user has dealt with it."""

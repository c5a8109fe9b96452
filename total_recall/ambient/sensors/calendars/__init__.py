"""Reads calendars: ICS feeds, and Google Calendar through gog."""

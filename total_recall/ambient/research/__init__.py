"""Looks up the topics of an agenda on the web, and stores what it finds as outside text."""

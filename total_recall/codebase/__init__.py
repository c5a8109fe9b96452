"""Indexes the user's code and documents where they lie."""

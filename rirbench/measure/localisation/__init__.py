"""Locating sources in a user's own recording."""

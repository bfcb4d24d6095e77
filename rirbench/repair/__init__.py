"""Inspecting and repairing a user's own array."""

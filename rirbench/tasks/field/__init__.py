"""Responses at any points, from microphones at any points."""

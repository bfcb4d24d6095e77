"""Intervals and shared ranks."""

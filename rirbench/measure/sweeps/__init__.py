"""Impulse responses from the recording of a sweep."""

"""Ambisonics, and the sound at two ears, from any method of `field`."""

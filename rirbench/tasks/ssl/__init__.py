"""The task `ssl`, which finds a direction from two microphones near a reflecting surface."""

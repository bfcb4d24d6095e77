"""The task `field`, which estimates responses at any points from microphones at any points."""

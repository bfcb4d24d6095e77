"""What the network is trained to tell, and for which pairs."""

SPACINGS, HEIGHTS = (0.03, 0.35), (0.001, 0.8)
"""In m."""

ECHO, NO_ECHO, NO_SOURCE = range(3)
"""What a recording may hold."""

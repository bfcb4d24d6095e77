"""The classes that the network is trained to tell apart, and the pairs that it is trained on."""

SPACINGS, HEIGHTS = (0.03, 0.35), (0.001, 0.8)
"""The ranges of the training pairs' spacings and heights, in m."""

ECHO, NO_ECHO, NO_SOURCE = range(3)
"""The kinds of recording: a source with the surface's echo, a source without it, and no source."""

"""Every metric, as a function of (estimate, truth). NaN stands for no figure.

Channels whose truth is silent are left out. For the figures of the leaderboards, pass only the
missing channels, except to `nmse`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Every metric, as a function of (estimate, truth). NaN means that there is no value.

Channels whose truth is silent are left out. For the scores of the leaderboards, pass only the
missing channels, except to `nmse`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Every metric, as a pure function of (estimate, truth). NaN stands for no figure."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""The training kit, which makes and stores examples, fits a network, and saves its weights."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""What a method needs to make examples of its own: rooms, masks, signals and geometry."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

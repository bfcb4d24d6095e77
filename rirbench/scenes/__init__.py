"""What a method needs to make examples of its own: rooms, masks, signals and geometry.

Scenes near a surface have the rate ``FS``, which is 16 kHz, and ``SPEED_OF_SOUND``, which is
343 m/s. A point times ``MIRROR`` is its image in the surface. A ``Range`` is (lowest, highest).
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Rooms, masks, signals and geometry, from which a method can make examples of its own.

Scenes near a surface have the sampling rate ``FS``, which is 16 kHz, and ``SPEED_OF_SOUND``, which
is 343 m/s. A point times ``MIRROR`` is its image in the surface. A ``Range`` is a pair (lowest,
highest).
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

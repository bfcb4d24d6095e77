"""Functions of impulse responses. Time is the last axis.

``OCTAVES`` holds the centres of the octave bands up to 16 kHz, in Hz.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

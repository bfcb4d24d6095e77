"""Benchmarks and methods for room acoustics.

To benchmark a method, start at `run`, or at `cases` and `solve` for one case at a time. For a
measurement, see `read`, `deconvolve`, `parameters`, `inspect`, `interpolate`, `binaural` and
`locate`. A plugin offers a `Method`, a `Suite` or a `Task` from a function that is decorated with
``hookimpl``.

``Progress`` is the type of a function that takes the share of the work that is done.
``InputFile`` is the type of a suite's setting that names a file. ``__version__`` is the version.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

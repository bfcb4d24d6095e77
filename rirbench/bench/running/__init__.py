"""Planning, workers, fingerprints and the result store."""

DEFAULT_TIMEOUT = 4 * 3600.0

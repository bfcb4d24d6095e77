"""The task `interp`, which restores the missing channels of a uniform linear array."""
